#include <crosskern/kernels/conv2d.hpp>

#include "common/launch.hpp"
#include "conv2d/solver.hpp"
#include "tuner/tuner.hpp"

namespace crosskern::kernels {

using namespace detail;

namespace {

// From [out][in][tap] to [tap][in][out], and up to whole words.
template <class T>
AnyBuffer upload_weights(const Device& device, const Problem& problem,
                         std::span<const float> weights) {
  const Conv2dShape& shape = problem.shape;
  const std::size_t outputs = shape.out_channels;
  const std::size_t inputs = shape.input.channels / shape.groups;
  const std::size_t taps = problem.k() / inputs;
  std::vector<T> packed(round_up(weights.size(), 2));
  for (std::size_t in = 0; in < inputs; ++in) {
    for (std::size_t out = 0; out < outputs; ++out) {
      for (std::size_t tap = 0; tap < taps; ++tap) {
        packed[(tap * inputs + in) * outputs + out] =
            stored_as<T>(weights[(out * inputs + in) * taps + tap], "Conv2d: a weight");
      }
    }
  }
  return device.buffer<T>(packed, {.label = "weights"});
}

}  // namespace

template <Element T>
struct Conv2d<T>::State {
  Device device;
  Solver solver;
  AnyBuffer weights;
  AnyBuffer bias;
};

template <Element T>
Conv2d<T>::Conv2d(const Context& context, const Conv2dShape& shape, std::span<const float> weights,
                  std::span<const float> bias, const ProductOptions& options) {
  const Problem problem{shape, is_half<T>, options};
  validate("Conv2d", problem, bias);
  require_weights("Conv2d", shape, weights);
  const Device& device = context.device();
  const Solver solver(context, problem, choose_plan(context, problem));
  state_ = std::make_shared<State>(
      State{device, solver, solver.prepare(upload_weights<T>(device, problem, weights)),
            upload_bias(device, problem, bias)});
}

template <Element T>
void Conv2d<T>::record(Commands& commands, const Buffer<T>& input, const Buffer<T>& output,
                       const std::optional<Buffer<T>>& residual) const {
  const State& state = *state_;
  Tensors tensors(state.device, "Conv2d", is_half<T>);
  const Operands operands{
      tensors.input("input", input, shape().input.size()), state.weights, state.bias,
      residual_or(state.bias, "Conv2d", state.solver.problem(), residual, tensors),
      tensors.output("output", output, shape().output().size())};
  tensors.begin(commands);
  state.solver.record(commands, operands);
  tensors.end(commands);
}

template <Element T>
const Conv2dShape& Conv2d<T>::shape() const {
  return state_->solver.problem().shape;
}

template <Element T>
Algorithm Conv2d<T>::algorithm() const {
  return state_->solver.plan().algorithm;
}

template <Element T>
std::string Conv2d<T>::plan() const {
  return to_string(state_->solver.plan());
}

template class Conv2d<float>;
template class Conv2d<Half>;

}  // namespace crosskern::kernels
