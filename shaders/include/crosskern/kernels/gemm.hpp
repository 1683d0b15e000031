#pragma once

#include <crosskern/commands.hpp>
#include <crosskern/kernels/context.hpp>
#include <crosskern/kernels/conv2d.hpp>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace crosskern::kernels {

/// An m x k matrix times a k x n matrix. All matrices are row-major.
struct GemmShape {
  std::uint32_t m = 1;
  std::uint32_t n = 1;
  std::uint32_t k = 1;
};

/// The product of two matrices on the device.
template <Element T = float>
class Gemm {
 public:
  /// `bias` has one number a column, or none.
  Gemm(const Context& context, const GemmShape& shape, std::span<const float> bias = {},
       const ProductOptions& options = {});

  void record(Commands& commands, const Buffer<T>& a, const Buffer<T>& b, const Buffer<T>& output,
              const std::optional<Buffer<T>>& residual = std::nullopt) const;

  /// As in Conv2d.
  [[nodiscard]] Algorithm algorithm() const;
  [[nodiscard]] std::string plan() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace crosskern::kernels
