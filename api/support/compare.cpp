#include "support/compare.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

namespace crosskern::support {
namespace {

constexpr std::array<std::uint64_t, 5> histogram_ends{2, 4, 16, 256, 65536};
constexpr std::array histogram_names{"1", "2-3", "4-15", "16-255", "256-65535", "more"};

}  // namespace

Tolerance Allowed::of(Scalar scalar, const Magnitudes& magnitudes) const {
  if (is_float(scalar)) return floats ? *floats : magnitudes.tolerance(scalar);
  return integers.value_or(Tolerance{.ulp = normalized == scalar ? 1U : 0U});
}

std::optional<Difference> compare_numbers(ByteView expected, ByteView actual,
                                          const Numbers& numbers, const Allowed& allowed) {
  if (expected.size() == actual.size() &&
      (expected.empty() || std::memcmp(expected.data(), actual.data(), actual.size()) == 0)) {
    return std::nullopt;
  }
  const auto for_each_pair = [&](const auto& visit) {
    numbers([&](Number number) {
      if (number.offset + size_of(number.scalar) <= std::min(expected.size(), actual.size()))
        visit(number, &expected[number.offset], &actual[number.offset]);
    });
  };
  Magnitudes magnitudes;
  if (!allowed.floats) {
    for_each_pair([&](Number number, auto* a, auto* b) { magnitudes.add(number.scalar, a, b); });
  }
  std::map<Scalar, Tolerance> tolerances;
  Difference difference;
  for_each_pair([&](Number number, auto* a, auto* b) {
    ++difference.compared;
    if (std::memcmp(a, b, size_of(number.scalar)) == 0) return;
    const auto [entry, is_new] = tolerances.try_emplace(number.scalar);
    if (is_new) entry->second = allowed.of(number.scalar, magnitudes);
    if (agree(number.scalar, a, b, entry->second)) return;
    const auto* bar = std::ranges::upper_bound(histogram_ends, ulp_distance(number.scalar, a, b));
    ++difference.histogram.at(static_cast<std::size_t>(bar - histogram_ends.begin()));
    if (++difference.differing > 1) return;
    difference.first = number;
    difference.tolerance = entry->second;
  });
  return difference.differing != 0 ? std::optional(difference) : std::nullopt;
}

std::string spell_distance(std::uint64_t ulps) {
  return ulps == UINT64_MAX ? "which no count of ULPs spans" : fmt::format("{} ULP apart", ulps);
}

std::string spell_histogram(const decltype(Divergence::histogram)& histogram) {
  std::string text;
  for (std::size_t i = 0; i < histogram_names.size(); ++i)
    text += fmt::format("{}{}: {}", i == 0 ? "" : ", ", histogram_names[i], histogram[i]);
  return text;
}

std::string texel_path(const ImageShape& shape, std::uint64_t offset) {
  const FormatInfo& info = describe(shape.format);
  const ImagePiece slice = shape.slice_at(offset);
  const Extent extent = shape.extent_of(slice.level);
  const std::uint64_t texel = (offset - slice.offset) / info.size;
  const std::array at{texel % extent.width, texel / extent.width % extent.height,
                      texel / extent.width / extent.height};
  std::string text =
      fmt::format("({}{})", fmt::join(at.begin(), at.begin() + extent.dimensions, ", "),
                  shape.is_plain() ? "" : ", " + slice_name(shape, slice));
  if (info.channels > 1)
    text += fmt::format(".{}", "rgba"[offset % info.size / size_of(info.stored)]);
  return text;
}

std::vector<float> heat(Format format, ByteView expected, ByteView actual) {
  const FormatInfo& info = describe(format);
  std::vector<float> largest(actual.size() / info.size);
  for (std::size_t at = 0; at < largest.size() * info.size; at += size_of(info.stored)) {
    const std::byte* wanted = &expected[at % expected.size()];
    if (ulp_distance(info.stored, wanted, &actual[at]) == 0) continue;
    const double gap =
        std::abs(load_double(info.stored, wanted) - load_double(info.stored, &actual[at]));
    float& texel = largest[at / info.size];
    texel = std::isnan(gap) ? INFINITY : std::max(texel, static_cast<float>(gap));
  }
  return largest;
}

}  // namespace crosskern::support
