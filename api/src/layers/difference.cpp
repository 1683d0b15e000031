#include "layers/difference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

#include "support/number.hpp"

namespace crosskern::detail {
namespace {

using Shape = Member::Shape;

constexpr std::array<std::uint64_t, 5> histogram_ends{2, 4, 16, 256, 65536};
constexpr std::array histogram_names{"1", "2-3", "4-15", "16-255", "256-65535", "more"};

class Tally {
 public:
  Tally(const Contents& contents, Tolerance integers)
      : contents_(contents), integers_(contents.integers.value_or(integers)) {}

  // Until this is called, add() only notes the sizes that the default tolerance depends on.
  void start_comparing() {
    for (const Scalar scalar : {Scalar::f16, Scalar::f32, Scalar::f64})
      floats_[scalar] = contents_.floats.value_or(magnitudes_.tolerance(scalar));
  }

  // Returns whether this is the first number that differs.
  bool add(Scalar scalar, std::uint64_t offset) {
    if (offset + size_of(scalar) > contents_.first.size()) return false;
    const std::byte* a = contents_.first.data() + offset;
    const std::byte* b = contents_.second.data() + offset;
    if (floats_.empty()) {
      magnitudes_.add(scalar, a, b);
      return false;
    }
    ++result.compared;
    if (support::agree(scalar, a, b, is_float(scalar) ? floats_[scalar] : integers_)) return false;
    const std::uint64_t ulps = support::ulp_distance(scalar, a, b);
    ++result.histogram[static_cast<std::size_t>(std::ranges::upper_bound(histogram_ends, ulps) -
                                                histogram_ends.begin())];
    if (++result.differing > 1) return false;
    result.values = {support::format_number(scalar, a), support::format_number(scalar, b)};
    result.ulps = ulps;
    return true;
  }

  // The same for a member. The path to the first difference is built on the way back.
  bool add(const Member& member, std::uint64_t offset) {
    if (member.shape == Shape::scalar) return add(member.scalar, offset);
    bool found = false;
    if (member.shape == Shape::structure) {
      for (const Member& part : member.members) {
        if (!add(part, offset + part.offset)) continue;
        result.member.insert(0, "." + part.name);
        found = true;
      }
      return found;
    }
    for (std::uint64_t i = 0; (member.count == 0 || i < member.count) &&
                              offset + i * member.stride < contents_.first.size();
         ++i) {
      if (!add(member.members[0], offset + i * member.stride)) continue;
      result.member.insert(0, member.shape == Shape::vector ? fmt::format(".{}", "xyzw"[i % 4])
                                                            : fmt::format("[{}]", i));
      if (member.shape == Shape::array) result.element = i;
      found = true;
    }
    return found;
  }

  Divergence result;

 private:
  const Contents& contents_;
  Tolerance integers_;
  support::Magnitudes magnitudes_;
  std::map<Scalar, Tolerance> floats_;
};

bool are_equal(const Contents& contents) {
  return std::memcmp(contents.first.data(), contents.second.data(), contents.first.size()) == 0;
}

}  // namespace

std::optional<Divergence> compare_block(const Member& block, const Contents& contents) {
  if (are_equal(contents)) return std::nullopt;
  Tally tally(contents, {});
  tally.add(block, 0);
  tally.start_comparing();
  if (!tally.add(block, 0)) return std::nullopt;
  tally.result.member.erase(0, 1);
  return std::move(tally.result);
}

std::optional<Divergence> compare_texels(Format format, Extent extent, const Contents& contents) {
  if (are_equal(contents)) return std::nullopt;
  const FormatInfo& info = describe(format);
  Tally tally(contents, {.ulp = info.sampled == Scalar::f32 ? 1U : 0U});
  for (std::uint64_t at = 0; at < contents.first.size(); at += size_of(info.stored))
    tally.add(info.stored, at);
  tally.start_comparing();
  Divergence& result = tally.result;
  result.extent = extent;
  result.heat.resize(contents.first.size() / info.size);
  for (std::uint64_t texel = 0; texel < result.heat.size(); ++texel) {
    for (std::uint32_t channel = 0; channel < info.channels; ++channel) {
      const std::uint64_t offset = texel * info.size + channel * size_of(info.stored);
      const std::byte* a = &contents.first[offset];
      const std::byte* b = &contents.second[offset];
      if (support::ulp_distance(info.stored, a, b) != 0) {
        const double gap =
            std::abs(support::load_double(info.stored, a) - support::load_double(info.stored, b));
        result.heat[texel] =
            std::max(result.heat[texel], std::isnan(gap) ? INFINITY : static_cast<float>(gap));
      }
      if (!tally.add(info.stored, offset)) continue;
      result.element = texel;
      result.member = fmt::format("({}", texel % extent.width);
      if (extent.dimensions > 1)
        result.member += fmt::format(", {}", texel / extent.width % extent.height);
      if (extent.dimensions > 2)
        result.member += fmt::format(", {}", texel / extent.width / extent.height);
      result.member += info.channels > 1 ? fmt::format(").{}", "rgba"[channel]) : ")";
    }
  }
  return result.differing > 0 ? std::optional(std::move(result)) : std::nullopt;
}

std::string describe(const Divergence& divergence) {
  std::string histogram;
  for (std::size_t i = 0; i < histogram_names.size(); ++i) {
    histogram +=
        fmt::format("{}{}: {}", i == 0 ? "" : ", ", histogram_names[i], divergence.histogram[i]);
  }
  return fmt::format("{} is {} on {} but {} on {}, {}; {} of {} numbers differ (by ULPs: {})",
                     divergence.member, divergence.values[0], divergence.devices[0],
                     divergence.values[1], divergence.devices[1],
                     divergence.ulps == ~0ULL ? "which no count of ULPs spans"
                                              : fmt::format("{} ULPs apart", divergence.ulps),
                     divergence.differing, divergence.compared, histogram);
}

}  // namespace crosskern::detail
