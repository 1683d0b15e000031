#include <crosskern/kernels/pool2d.hpp>

#include "common/context.hpp"
#include "common/launch.hpp"

namespace crosskern::kernels {

using namespace detail;

template <Element T>
struct Pool2d<T>::State {
  Device device;
  TensorShape input;
  TensorShape output;
  Kernel<SourceAndResult> kernel;
  Groups grid;
};

template <Element T>
Pool2d<T>::Pool2d(const Context& context, Pooling pooling, const TensorShape& input,
                  const Window& window) {
  const TensorShape output = window.slide_over(input);
  require_short_loops(context.device(), "Pool2d", count_of({window.size[0], window.size[1]}), 4);
  const bool vector = input.channels % 4 == 0;
  const Groups grid = each_output_grid(context.device(), output, is_half<T>, vector);
  Variant variant{"pool2d/pool2d.comp",
                  {{"HALF", is_half<T>}, {"VECTOR", vector}},
                  {window_constants(input, output, window)}};
  variant.options.constants.emplace("AVERAGE", pooling == Pooling::average);
  state_ = std::make_shared<State>(
      State{context.device(), input, output, make_kernel<SourceAndResult>(context, variant), grid});
}

template <Element T>
void Pool2d<T>::record(Commands& commands, const Buffer<T>& input, const Buffer<T>& output) const {
  Tensors tensors(state_->device, "Pool2d", is_half<T>);
  const SourceAndResult arguments{tensors.input("input", input, state_->input.size()),
                                  tensors.output("output", output, state_->output.size())};
  tensors.begin(commands);
  commands.dispatch(state_->kernel, state_->grid, arguments);
  tensors.end(commands);
}

template class Pool2d<float>;
template class Pool2d<Half>;

}  // namespace crosskern::kernels
