#include <algorithm>
#include <bit>
#include <crosskern/kernels/reduce.hpp>

#include "common/context.hpp"
#include "reduce/passes.hpp"

namespace crosskern::kernels {
namespace detail {
namespace {

constexpr std::uint64_t group_size = 128;
constexpr std::uint64_t most_items = 32;

// Enough invocations along the axis to keep each one's chain short, while a group still spans
// whole cache lines across it, and at least the two results of an f16 pair.
std::uint64_t rows_for(const ReduceShape& shape) {
  const std::uint64_t columns = std::bit_ceil(std::clamp<std::uint64_t>(shape.inner, 2, 32));
  return std::min(group_size / columns, std::bit_ceil(divide_up(shape.length, 8)));
}

}  // namespace

ReducePasses::ReducePasses(Context context, Reduction reduction, ReduceShape shape, bool half,
                           double divisor)
    : context_(std::move(context)) {
  const std::uint32_t operation = reduction == Reduction::min   ? 1
                                  : reduction == Reduction::max ? 2
                                                                : 0;
  do {
    const std::uint64_t rows = rows_for(shape);
    const std::uint64_t items = std::min(most_items, divide_up(shape.length, rows));
    const auto parts = static_cast<std::uint32_t>(divide_up(shape.length, rows * items));
    const std::size_t results = count_of({shape.outer, parts, shape.inner});
    const bool last = parts == 1;
    const Variant variant{
        "reduce/reduce.comp",
        {{"HALF", half && passes_.empty()}, {"HALF_RESULT", half && last}, {"VECTOR", 0}},
        {{{"OPERATION", operation},
          {"OUTER", shape.outer},
          {"LENGTH", shape.length},
          {"INNER", shape.inner},
          {"ROWS", rows},
          {"ITEMS", items},
          {"SCALE", last && reduction == Reduction::mean ? 1 / divisor : 1.0}}}};
    if (!last) ContextState::of(context_).reserve_scratch(passes_.size() % 2, results);
    passes_.push_back({make_kernel<SourceAndResult>(context_, variant),
                       flat_grid(context_.device(), divide_up(results, group_size / rows)),
                       results});
    shape.length = parts;
  } while (shape.length > 1);
}

void ReducePasses::record(Commands& commands, const AnyBuffer& input,
                          const AnyBuffer& output) const {
  AnyBuffer source = input;
  for (std::size_t i = 0; i < passes_.size(); ++i) {
    const Pass& pass = passes_[i];
    const AnyBuffer result = i + 1 == passes_.size()
                                 ? output
                                 : ContextState::of(context_).scratch(i % 2).slice(0, pass.results);
    commands.dispatch(pass.kernel, pass.grid, {source, result});
    source = result;
  }
}

}  // namespace detail

using namespace detail;

template <Element T>
struct Reduce<T>::State {
  Device device;
  std::size_t inputs;
  std::size_t outputs;
  ReducePasses passes;
};

template <Element T>
Reduce<T>::Reduce(const Context& context, Reduction reduction, const ReduceShape& shape) {
  const std::size_t inputs = count_of({shape.outer, shape.length, shape.inner});
  require(inputs > 0, "Reduce: the shape is empty: {}x{}x{}", shape.outer, shape.length,
          shape.inner);
  state_ = std::make_shared<State>(
      State{context.device(), inputs, inputs / shape.length,
            ReducePasses(context, reduction, shape, is_half<T>, shape.length)});
}

template <Element T>
void Reduce<T>::record(Commands& commands, const Buffer<T>& input, const Buffer<T>& output) const {
  Tensors tensors(state_->device, "Reduce", is_half<T>);
  const AnyBuffer source = tensors.input("input", input, state_->inputs);
  const AnyBuffer result = tensors.output("output", output, state_->outputs);
  tensors.begin(commands);
  state_->passes.record(commands, source, result);
  tensors.end(commands);
}

template class Reduce<float>;
template class Reduce<Half>;

}  // namespace crosskern::kernels
