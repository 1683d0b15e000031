// Weights in the order of the lanes' matrix elements. See packing.glsl.
#pragma once

#include "common/context.hpp"
#include "common/launch.hpp"
#include "conv2d/tiling.hpp"

namespace crosskern::kernels::detail {

/// The constants of shape.glsl, and subgroups of that many lanes.
void use_matrices(const Device& device, KernelOptions& options);

/// A way to spread a matrix of sums: lanes share out each row in runs of `length` elements, the
/// next lanes take the next rows, and so on around the subgroup.
struct SumRuns {
  std::uint32_t length = 0;  ///< 0 if the matrix is spread in another way.
  /// For each column, its place among the elements of the lanes that share a row.
  std::array<std::uint32_t, 16> slots{};
};

/// `places` has the row-major index of each element of each lane.
SumRuns find_sum_runs(const MatrixShape& matrix, std::uint32_t lanes,
                      std::span<const std::uint32_t> places);

/// Runs order.comp, once for a context. The device must have a matrix_shape().
LaneOrder lane_order(const Context& context);

/// Packs the weights of one plan.
class Packer {
 public:
  Packer(const Context& context, const Problem& problem, const Tiling& tiling);

  /// What the product binds. Only f32 weights have `columns`, and need the plain ones too.
  struct Packed {
    AnyBuffer blocks;
    AnyBuffer columns;
    AnyBuffer plain;
  };

  /// These two are for packing.glsl.
  [[nodiscard]] bool makes_octets() const { return makes_octets_; }
  [[nodiscard]] const Constants& constants() const { return constants_; }

  /// Packs weights that do not change, into a buffer for parts_of().
  [[nodiscard]] AnyBuffer pack(const AnyBuffer& weights) const;
  [[nodiscard]] Packed parts_of(const AnyBuffer& packed) const;

  /// Packs into `memory`, which has at least bytes().
  Packed record(Commands& commands, const AnyBuffer& weights, const AnyBuffer& memory) const;
  [[nodiscard]] std::size_t bytes() const { return plain_offset_; }

 private:
  struct Args {
    In<std::byte> source;
    In<std::byte> order;
    In<std::byte> columns;
    Out<std::byte> result;
  };

  Device device_;
  LaneOrder order_;
  bool makes_octets_;
  Constants constants_;
  std::size_t block_bytes_ = 0;
  std::size_t columns_offset_ = 0;
  std::size_t plain_offset_ = 0;
  Kernel<Args> pack_;
  Groups pack_grid_;
  std::optional<Kernel<SourceAndResult>> measure_;
  Groups measure_grid_;
};

}  // namespace crosskern::kernels::detail
