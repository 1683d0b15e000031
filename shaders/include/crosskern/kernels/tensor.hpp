#pragma once

#include <array>
#include <concepts>
#include <crosskern/scalar.hpp>
#include <cstddef>
#include <cstdint>

namespace crosskern::kernels {

/// What a tensor can hold. Sums are f32 for both, and no device feature is needed for Half.
template <class T>
concept Element = std::same_as<T, float> || std::same_as<T, Half>;

/// A batch of images, channels last: `[batch][height][width][channels]`.
struct TensorShape {
  std::uint32_t batch = 1;
  std::uint32_t height = 1;
  std::uint32_t width = 1;
  std::uint32_t channels = 1;

  /// Numbers in the tensor. Throws Errc::limit_exceeded from 2^31 on.
  [[nodiscard]] std::size_t size() const;
  bool operator==(const TensorShape&) const = default;
};

/// A window that slides over an image. Each pair is `{y, x}`.
struct Window {
  std::array<std::uint32_t, 2> size{1, 1};
  std::array<std::uint32_t, 2> stride{1, 1};
  std::array<std::uint32_t, 2> padding{0, 0};  ///< On both sides.
  std::array<std::uint32_t, 2> dilation{1, 1};

  /// `input` with the height and width of the window's positions. Throws Errc::invalid_argument if
  /// it has none.
  [[nodiscard]] TensorShape slide_over(const TensorShape& input) const;
};

}  // namespace crosskern::kernels
