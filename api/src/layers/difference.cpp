#include "layers/difference.hpp"

#include <fmt/format.h>

#include "support/blocks.hpp"
#include "support/compare.hpp"

namespace crosskern::detail {
namespace {

/// All but the place, which the caller names.
Divergence divergence_of(const support::Difference& difference, const Contents& contents) {
  const auto [offset, scalar] = difference.first;
  const std::byte* a = &contents.first[offset];
  const std::byte* b = &contents.second[offset];
  return {.values = {support::format_number(scalar, a), support::format_number(scalar, b)},
          .ulps = support::ulp_distance(scalar, a, b),
          .differing = difference.differing,
          .compared = difference.compared,
          .histogram = difference.histogram};
}

}  // namespace

std::optional<Divergence> compare_block(const Member& block, const Contents& contents) {
  const auto numbers = [&](const auto& visit) {
    support::for_each_number(block, 0, contents.first.size(),
                             [&](const Member& number, std::uint64_t at) {
                               visit({at, number.scalar});
                             });
  };
  const auto difference = support::compare_numbers(contents.first, contents.second, numbers,
                                                   {contents.floats, contents.integers});
  if (!difference) return std::nullopt;
  Divergence divergence = divergence_of(*difference, contents);
  const support::NamedNumber named = support::number_at(block, difference->first.offset).value();
  divergence.element = named.element;
  divergence.member = named.path.substr(1);
  return divergence;
}

std::optional<Divergence> compare_texels(const support::ImageShape& shape, std::uint64_t offset,
                                         const Contents& contents) {
  const FormatInfo& info = describe(shape.format);
  const auto numbers = [&](const auto& visit) {
    for (std::uint64_t at = 0; at < contents.first.size(); at += size_of(info.stored))
      visit({at, info.stored});
  };
  support::Allowed allowed{contents.floats, contents.integers};
  if (info.sampled == Scalar::f32) allowed.normalized = info.stored;
  const auto difference =
      support::compare_numbers(contents.first, contents.second, numbers, allowed);
  if (!difference) return std::nullopt;
  Divergence divergence = divergence_of(*difference, contents);
  const std::uint64_t at = offset + difference->first.offset;
  const support::ImagePiece slice = shape.slice_at(at);
  const auto in_slice = [&](support::ByteView all) {
    return all.subspan(slice.offset - offset, slice.size);
  };
  divergence.element = at / info.size;
  divergence.member = support::texel_path(shape, at);
  divergence.extent = shape.extent_of(slice.level);
  divergence.heat =
      support::heat(shape.format, in_slice(contents.first), in_slice(contents.second));
  return divergence;
}

std::string describe(const Divergence& divergence) {
  return fmt::format("{} is {} on {} but {} on {}, {}; {} of {} numbers differ (by ULPs: {})",
                     divergence.member, divergence.values[0], divergence.devices[0],
                     divergence.values[1], divergence.devices[1],
                     support::spell_distance(divergence.ulps), divergence.differing,
                     divergence.compared, support::spell_histogram(divergence.histogram));
}

}  // namespace crosskern::detail
