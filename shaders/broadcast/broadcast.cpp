#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <crosskern/kernels/broadcast.hpp>

#include "common/context.hpp"
#include "common/launch.hpp"

namespace crosskern::kernels {

using namespace detail;

namespace {

constexpr std::size_t most_dimensions = 6;

struct BroadcastArgs {
  In<std::byte> a;
  In<std::byte> b;
  Out<std::byte> result;
};

struct Axis {
  std::uint64_t size = 1;
  std::array<std::uint64_t, 2> strides{};
};

std::uint32_t size_from_end(const Dimensions& dimensions, std::size_t axis) {
  return axis < dimensions.size() ? dimensions[dimensions.size() - 1 - axis] : 1;
}

Dimensions broadcast_dimensions(const Dimensions& a, const Dimensions& b) {
  Dimensions result(std::max(a.size(), b.size()));
  require(result.size() <= most_dimensions, "Broadcast: {} dimensions are over the limit of {}",
          result.size(), most_dimensions);
  for (std::size_t axis = 0; axis < result.size(); ++axis) {
    const std::uint32_t x = size_from_end(a, axis);
    const std::uint32_t y = size_from_end(b, axis);
    require(x == y || x == 1 || y == 1, "Broadcast: [{}] and [{}] do not match: {} against {}",
            fmt::join(a, ", "), fmt::join(b, ", "), x, y);
    result[result.size() - 1 - axis] = x == 1 ? y : x;
  }
  return result;
}

// Innermost first, with neighbours merged where both operands run straight through them.
std::vector<Axis> merged_axes(const Dimensions& a, const Dimensions& b, const Dimensions& output) {
  std::vector<Axis> axes;
  std::array<std::uint64_t, 2> passed{1, 1};
  for (std::size_t i = 0; i < output.size(); ++i) {
    const std::array sizes{size_from_end(a, i), size_from_end(b, i)};
    const Axis axis{size_from_end(output, i),
                    {sizes[0] == 1 ? 0 : passed[0], sizes[1] == 1 ? 0 : passed[1]}};
    passed = {passed[0] * sizes[0], passed[1] * sizes[1]};
    if (axis.size == 1) continue;
    const auto continues = [&](std::size_t operand) {
      return axis.strides[operand] == axes.back().strides[operand] * axes.back().size;
    };
    if (!axes.empty() && continues(0) && continues(1)) {
      axes.back().size *= axis.size;
    } else {
      axes.push_back(axis);
    }
  }
  axes.resize(most_dimensions);
  return axes;
}

}  // namespace

struct Broadcast::State {
  Device device;
  Dimensions output;
  std::array<std::size_t, 3> counts;            // Of a, b and the output.
  std::optional<Kernel<BroadcastArgs>> kernel;  // None for an empty output.
  Groups grid;
};

Broadcast::Broadcast(const Context& context, BinaryOp op, const Dimensions& a,
                     const Dimensions& b) {
  const Dimensions output = broadcast_dimensions(a, b);
  const std::size_t count = count_of(output);
  State state{context.device(), output, {count_of(a), count_of(b), count}};
  if (count > 0) {
    const std::vector<Axis> axes = merged_axes(a, b, output);
    const bool vector = count % 4 == 0;
    const auto in_quads = [&](std::size_t operand) {
      const bool quad_rows = axes[0].size % 4 == 0 && axes[0].strides[operand] == 1;
      return vector && (quad_rows || state.counts[operand] == count);
    };
    const std::uint32_t group_size = wide_group(state.device);
    const std::uint64_t items = vector ? 2 : 8;
    Variant variant{"broadcast/broadcast.comp",
                    {{"GROUP_SIZE", group_size},
                     {"HALF", 0},
                     {"VECTOR", vector},
                     {"A_QUADS", in_quads(0)},
                     {"B_QUADS", in_quads(1)}},
                    {{{"OPERATION", static_cast<std::uint32_t>(op)}, {"ITEMS", items}}}};
    for (std::size_t i = 0; i < axes.size(); ++i) {
      variant.options.constants.insert({{fmt::format("SIZE_{}", i), axes[i].size},
                                        {fmt::format("A_STRIDE_{}", i), axes[i].strides[0]},
                                        {fmt::format("B_STRIDE_{}", i), axes[i].strides[1]}});
    }
    state.kernel = make_kernel<BroadcastArgs>(context, variant);
    state.grid = flat_grid(state.device, divide_up(count, group_size * items * (vector ? 4 : 1)));
  }
  state_ = std::make_shared<State>(std::move(state));
}

void Broadcast::record(Commands& commands, const Buffer<float>& a, const Buffer<float>& b,
                       const Buffer<float>& output) const {
  Tensors tensors(state_->device, "Broadcast", false);
  const BroadcastArgs arguments{tensors.input("a", a, state_->counts[0]),
                                tensors.input("b", b, state_->counts[1]),
                                tensors.output("output", output, state_->counts[2])};
  if (state_->kernel) commands.dispatch(*state_->kernel, state_->grid, arguments);
}

const Dimensions& Broadcast::output_dimensions() const { return state_->output; }

}  // namespace crosskern::kernels
