#include "cooperative/packing.hpp"

namespace crosskern::kernels::detail {
namespace {

constexpr std::uint64_t vector_bytes = 16;
constexpr std::uint64_t column_bytes = 12;      // Column in scaling.glsl.
constexpr std::uint64_t columns_a_group = 8;    // WIDTH in columns.comp.
constexpr std::uint64_t vectors_a_group = 128;  // In pack.comp.

struct OrderArgs {
  Out<std::byte> result;
  float least;
};

LaneOrder ask_for_order(const Context& context) {
  const Device& device = context.device();
  const MatrixShape matrix = matrix_shape(device.info()).value();
  const std::uint32_t lanes = matrix_lanes(device.info());
  Variant variant{"cooperative/order.comp", {}, {{{"0", lanes}}}};
  use_matrices(device, variant.options);
  constexpr std::size_t first_slot = 3;  // These follow Result in order.comp.
  constexpr std::size_t first_place = first_slot + SumRuns{}.slots.size();
  // Lanes may hold the same elements, but none more than all.
  const auto table = device.buffer<std::uint32_t>(
      first_place + std::size_t{lanes} * (matrix.k + matrix.m) * matrix.n, {.label = "lane order"});
  device.run(make_kernel<OrderArgs>(context, variant), Groups{}, {table, 0x1p-24F});
  const std::vector<std::uint32_t> words = table.read();
  const SumRuns runs =
      find_sum_runs(matrix, lanes,
                    std::span(words).subspan(first_place + std::size_t{lanes} * words[0],
                                             std::size_t{lanes} * words[2]));
  table.slice(first_slot, runs.slots.size()).write(runs.slots);
  return {table, words[0], words[1] != 0, runs.length};
}

Variant pack_variant(const Device& device, const Problem& problem, const Tiling& tiling,
                     bool octets, Constants constants) {
  constants.emplace("ACROSS", tiling.across);
  constants.merge(shape_constants(problem.shape));
  constants.merge(run_constants(tiling));
  constants.merge(matrix_constants(device.info()));
  return {"cooperative/pack.comp",
          {{"HALF", problem.half}, {"VECTOR", 1}, {"PARTS", tiling.parts}, {"OCTETS", octets}},
          {constants}};
}

AnyBuffer bytes_of(const AnyBuffer& buffer, std::size_t first, std::size_t end) {
  return buffer.as<std::byte>().slice(first, end - first);
}

}  // namespace

void use_matrices(const Device& device, KernelOptions& options) {
  options.constants.merge(matrix_constants(device.info()));
  if (!device.has(Feature::subgroup_size_control)) return;
  options.subgroup_size = matrix_lanes(device.info());
  options.full_subgroups = true;
}

SumRuns find_sum_runs(const MatrixShape& matrix, std::uint32_t lanes,
                      std::span<const std::uint32_t> places) {
  if (places.size() != std::size_t{matrix.m} * matrix.n) return {};
  const std::size_t each = places.size() / lanes;
  SumRuns runs;
  while (runs.length < each && places[runs.length] < matrix.n) ++runs.length;
  if (runs.length == 0 || matrix.n % runs.length != 0 || lanes * runs.length % matrix.n != 0)
    return {};

  const std::uint32_t row_lanes = matrix.n / runs.length;
  for (std::uint32_t slot = 0; slot < matrix.n; ++slot)
    runs.slots.at(places[slot / runs.length * each + slot % runs.length] % matrix.n) = slot;
  for (std::size_t i = 0; i < places.size(); ++i) {
    const std::size_t lane = i / each;
    const std::size_t element = i % each;
    const std::size_t row = element / runs.length * (lanes / row_lanes) + lane / row_lanes;
    const std::size_t slot = lane % row_lanes * runs.length + element % runs.length;
    if (places[i] / matrix.n != row || runs.slots.at(places[i] % matrix.n) != slot) return {};
  }
  return runs;
}

LaneOrder lane_order(const Context& context) {
  return ContextState::of(context).lane_order([&] { return ask_for_order(context); });
}

Packer::Packer(const Context& context, const Problem& problem, const Tiling& tiling)
    : device_(context.device()),
      order_(lane_order(context)),
      makes_octets_(tiling.may_write_octets && order_.sum_run != 0 &&
                    tiling.across * order_.sum_run % 8 == 0 && !copies_residual(device_, problem)),
      constants_{{"LANE_LENGTH", order_.length},
                 {"SUM_RUN", std::max(order_.sum_run, 1U)},
                 {"K_BLOCKS", tiling.k_blocks},
                 {"N_BLOCKS", tiling.n_blocks}},
      pack_(make_kernel<Args>(context,
                              pack_variant(device_, problem, tiling, makes_octets_, constants_))) {
  const std::uint64_t vectors = problem.shape.groups * tiling.k_blocks * tiling.n_blocks *
                                divide_up(order_.length, 8) * matrix_lanes(device_.info());
  const std::uint64_t alignment =
      std::max<std::uint64_t>(vector_bytes, device_.info().limits.storage_alignment);
  const std::uint64_t columns = problem.half ? 0 : problem.shape.out_channels;
  block_bytes_ = vectors * tiling.parts * vector_bytes;
  columns_offset_ = round_up(block_bytes_, alignment);
  plain_offset_ = columns_offset_ + round_up(columns * column_bytes, alignment);
  pack_grid_ = flat_grid(device_, divide_up(vectors, vectors_a_group));
  if (problem.half) return;
  measure_ = make_kernel<SourceAndResult>(
      context,
      {"cooperative/columns.comp", {{"HALF", 0}, {"VECTOR", 0}}, {shape_constants(problem.shape)}});
  measure_grid_ = flat_grid(device_, divide_up(columns, columns_a_group));
}

Packer::Packed Packer::parts_of(const AnyBuffer& packed) const {
  const AnyBuffer blocks = bytes_of(packed, 0, block_bytes_);
  if (!measure_) return {blocks, blocks, blocks};
  return {blocks, bytes_of(packed, columns_offset_, plain_offset_),
          bytes_of(packed, plain_offset_, packed.size_bytes())};
}

Packer::Packed Packer::record(Commands& commands, const AnyBuffer& weights,
                              const AnyBuffer& memory) const {
  const Packed parts = parts_of(memory);
  if (measure_) commands.dispatch(*measure_, measure_grid_, {weights, parts.columns});
  commands.dispatch(pack_, pack_grid_,
                    {weights, order_.table, measure_ ? parts.columns : weights, parts.blocks});
  return {parts.blocks, parts.columns, weights};
}

AnyBuffer Packer::pack(const AnyBuffer& weights) const {
  Buffer<std::byte> packed = device_.buffer<std::byte>(
      bytes() + (measure_ ? weights.size_bytes() : 0), {.label = "packed weights"});
  Commands commands = device_.commands();
  record(commands, weights, packed);
  if (measure_) commands.copy(weights, parts_of(packed).plain);
  device_.submit(commands);
  return packed;
}

}  // namespace crosskern::kernels::detail
