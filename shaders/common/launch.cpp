#include "common/launch.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace crosskern::kernels::detail {
namespace {

std::string text_of(Extent extent) {
  const std::array sides{extent.width, extent.height, extent.depth};
  return fmt::format("{}", fmt::join(sides.begin(), sides.begin() + extent.dimensions, "x"));
}

}  // namespace

std::size_t count_of(const std::vector<std::uint32_t>& sizes) {
  std::uint64_t count = 1;
  for (const std::uint32_t size : sizes) count = std::min(count * size, max_count + 1);
  if (count > max_count) {
    fail(Errc::limit_exceeded, "a tensor of {} is over the limit of {} numbers",
         fmt::join(sizes, "x"), max_count);
  }
  return count;
}

Groups flat_grid(const Device& device, std::uint64_t count) {
  const std::uint32_t longest_row = std::max(device.info().limits.group_count[0], 1U);
  const std::uint64_t rows = std::max<std::uint64_t>(1, divide_up(count, longest_row));
  return {divide_up(count, rows), rows};
}

Constants window_constants(const TensorShape& input, const TensorShape& output,
                           const Window& window, std::uint32_t groups) {
  const std::initializer_list<std::pair<const char*, std::uint32_t>> values{
      {"BATCH", input.batch},
      {"IN_H", input.height},
      {"IN_W", input.width},
      {"IN_C", input.channels},
      {"OUT_H", output.height},
      {"OUT_W", output.width},
      {"OUT_C", output.channels},
      {"WINDOW_H", window.size[0]},
      {"WINDOW_W", window.size[1]},
      {"STRIDE_Y", window.stride[0]},
      {"STRIDE_X", window.stride[1]},
      {"PAD_Y", window.padding[0]},
      {"PAD_X", window.padding[1]},
      {"DILATION_Y", window.dilation[0]},
      {"DILATION_X", window.dilation[1]},
      {"GROUPS", groups}};
  return {values.begin(), values.end()};
}

Groups each_output_grid(const Device& device, const TensorShape& output, bool half, bool vector) {
  constexpr std::uint64_t group_size = 128;
  return flat_grid(device, divide_up(output.size(), group_size * (vector ? 4 : half ? 2 : 1)));
}

AnyBuffer Tensors::input(std::string_view role, const AnyBuffer& buffer, std::size_t count) {
  return add({role, buffer, false}, count);
}

AnyBuffer Tensors::output(std::string_view role, const AnyBuffer& buffer, std::size_t count) {
  for (const Entry& other : entries_) {
    require(!buffer.overlaps(other.given), "{}: '{}' overlaps '{}'", launcher_, role, other.role);
  }
  return add({role, buffer, true}, count);
}

AnyBuffer Tensors::add(Entry entry, std::size_t count) {
  const std::size_t bytes = entry.given.size_bytes();
  require(bytes == count * element_size_, "{}: '{}' holds {} numbers, but its shape has {}",
          launcher_, entry.role, bytes / element_size_, count);
  if (bytes % 4 != 0) entry.padded = device_.buffer<std::byte>(round_up(bytes, 4));
  entries_.push_back(entry);
  return entry.padded ? *entry.padded : entry.given;
}

void Tensors::begin(Commands& commands) const {
  for (const Entry& entry : entries_) {
    if (!entry.padded || entry.written) continue;
    commands.copy(entry.given, entry.padded->slice(0, entry.given.size_bytes()));
  }
}

void Tensors::end(Commands& commands) const {
  for (const Entry& entry : entries_) {
    if (!entry.padded || !entry.written) continue;
    commands.copy(entry.padded->slice(0, entry.given.size_bytes()), entry.given);
  }
}

void require_short_loops(const Device& device, std::string_view launcher, std::uint64_t terms,
                         std::uint64_t iterations) {
  const std::uint64_t most = capped_iterations / iterations;
  if (!caps_loops(device.info()) || terms < most) return;
  fail(Errc::limit_exceeded,
       "{}: a window of {} terms is too long for {}, which cuts loops short; it must be under {}",
       launcher, terms, device.info().driver, most);
}

void require_image(std::string_view what, const Image& image, Extent extent,
                   std::optional<Format> format) {
  require(image.extent() == extent, "{} is {}, but must be {}", what, text_of(image.extent()),
          text_of(extent));
  require(format ? image.format() == *format : describe(image.format()).sampled == Scalar::f32,
          "{} is {}, but must be {}", what, name(image.format()),
          format ? name(*format) : "float or normalized");
}

}  // namespace crosskern::kernels::detail
