// Pieces that every launcher needs: sizes, grids and checks of its arguments.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <crosskern/device.hpp>
#include <crosskern/error.hpp>
#include <crosskern/kernels/tensor.hpp>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "backend/quirks.hpp"
#include "support/fail.hpp"
#include "support/round.hpp"

namespace crosskern::kernels::detail {

using support::fail;
using support::round_up;

/// Shaders index with 32 bits, and need room above the last index for tiles that overhang.
inline constexpr std::uint64_t max_count = (std::uint64_t{1} << 31U) - 1;

/// Some drivers end an invocation's loops at this many iterations in all.
inline constexpr std::uint64_t capped_iterations = 65536;
inline bool caps_loops(const DeviceInfo& device) {
  return has_quirk(device, backend::Quirk::loop_cap);
}

template <class T>
inline constexpr bool is_half = std::is_same_v<T, Half>;

constexpr std::uint64_t divide_up(std::uint64_t a, std::uint64_t b) { return (a + b - 1) / b; }

template <class... Args>
void require(bool condition, fmt::format_string<Args...> message, Args&&... args) {
  if (!condition) fail(Errc::invalid_argument, message, std::forward<Args>(args)...);
}

/// The product of `sizes`, or Errc::limit_exceeded above max_count.
std::size_t count_of(const std::vector<std::uint32_t>& sizes);

/// Rounds to T, and refuses a finite number that would become infinite. `what` names it.
template <class T>
T stored_as(float number, std::string_view what) {
  constexpr float first_too_large = 65520;  // It rounds to infinity, and the next below to 65504.
  require(!is_half<T> || !(std::abs(number) >= first_too_large) || std::isinf(number),
          "{} is {}, but f16 holds at most 65504", what, number);
  return T(number);
}

/// The most invocations along x in a work group. Vulkan promises 128.
inline std::uint32_t largest_group(const DeviceInfo& device) {
  return std::min(device.limits.group_invocations, device.limits.group_size[0]);
}
/// For a kernel that is a little faster with 256 invocations than with 128.
inline std::uint32_t wide_group(const Device& device) {
  return largest_group(device.info()) >= 256 ? 256 : 128;
}

/// `count` work groups, folded as grid.glsl expects.
Groups flat_grid(const Device& device, std::uint64_t count);

/// The constants of window.glsl.
Constants window_constants(const TensorShape& input, const TensorShape& output,
                           const Window& window, std::uint32_t groups = 1);
/// The grid of each_output.glsl.
Groups each_output_grid(const Device& device, const TensorShape& output, bool half, bool vector);

/// The arguments of a kernel with one input and one output.
struct SourceAndResult {
  In<std::byte> source;
  Out<std::byte> result;
};

/// Checks the buffers of one record() call, and gives what a shader can bind in their place.
///
/// Shaders address f16 in pairs, so an odd number of them goes through a longer copy. Nothing is
/// recorded before begin(), so a refusal leaves the list as it was.
class Tensors {
 public:
  Tensors(const Device& device, std::string_view launcher, bool half)
      : device_(device), launcher_(launcher), element_size_(half ? 2 : 4) {}

  /// Inputs come first.
  AnyBuffer input(std::string_view role, const AnyBuffer& buffer, std::size_t count);
  AnyBuffer output(std::string_view role, const AnyBuffer& buffer, std::size_t count);
  void begin(Commands& commands) const;
  void end(Commands& commands) const;

 private:
  struct Entry {
    std::string_view role;
    AnyBuffer given;
    bool written;
    std::optional<Buffer<std::byte>> padded;
  };
  AnyBuffer add(Entry entry, std::size_t count);

  const Device& device_;
  std::string_view launcher_;
  std::size_t element_size_;
  std::vector<Entry> entries_;
};

/// Refuses a sum over more `terms` than a driver that caps loops can take, at `iterations` for
/// each.
void require_short_loops(const Device& device, std::string_view launcher, std::uint64_t terms,
                         std::uint64_t iterations);

/// Refuses another extent, and a format other than `format` or, without one, an integer format.
void require_image(std::string_view what, const Image& image, Extent extent,
                   std::optional<Format> format = std::nullopt);

}  // namespace crosskern::kernels::detail
