#include "conformance/judge/wording.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/blocks.hpp"

namespace crosskern::conformance {

std::string locate(const Storage& storage, const Member* block, support::Number number) {
  const bool is_own = number.scalar == storage.scalar;
  if (block != nullptr && (storage.laid_out || support::has_records(*block))) {
    const auto named = support::number_at(*block, number.offset);
    // The buffer's name stands for the only member of its block.
    const std::size_t skipped = block->members.size() == 1 ? block->members[0].name.size() + 1 : 0;
    if (named && named->scalar == number.scalar) return storage.name + named->path.substr(skipped);
  }
  if (!is_own) return fmt::format("'{}' at byte {}", storage.name, number.offset);
  if (storage.extent) return storage.name + support::texel_path(storage.image(), number.offset);
  return fmt::format("{}[{}]", storage.name, number.offset / size_of(number.scalar));
}

std::string locate_element(const Storage& storage, const Listing& listing, std::uint64_t element) {
  if (storage.extent) {
    const std::string path = support::texel_path(storage.image(), listing.start_of(element));
    return storage.name + path.substr(0, path.find('.'));
  }
  const bool has_head = listing.block && listing.block->members.size() > 1;
  return fmt::format("{}{}[{}]", storage.name,
                     has_head ? "." + listing.block->members.back().name : "", element);
}

std::string spell_tolerance(const Tolerance& tolerance) {
  std::vector<std::string> parts;
  if (tolerance.ulp != 0) parts.push_back(fmt::format("{} ULP", tolerance.ulp));
  if (tolerance.abs != 0) parts.push_back(fmt::format("abs {:g}", tolerance.abs));
  if (tolerance.rel != 0) parts.push_back(fmt::format("rel {:g}", tolerance.rel));
  return parts.empty() ? "" : fmt::format(" within {}", fmt::join(parts, " or "));
}

std::string spell_distance(Scalar scalar, const std::byte* a, const std::byte* b) {
  const std::uint64_t ulps = support::ulp_distance(scalar, a, b);
  return is_float(scalar) && ulps != UINT64_MAX ? fmt::format(" ({} ULP apart)", ulps) : "";
}

std::string spell_share(std::uint64_t differing, std::uint64_t total, std::string_view things) {
  return total == 1 ? "" : fmt::format("; {} of {} {} differ", differing, total, things);
}

std::string spell_difference(const std::string& place, const support::Difference& difference,
                             support::ByteView first, support::ByteView second,
                             const Sides& sides) {
  const auto [offset, scalar] = difference.first;
  const std::string a = support::format_number(scalar, &first[offset]);
  const std::string b = support::format_number(scalar, &second[offset]);
  const std::string allowed = spell_tolerance(difference.tolerance);
  const std::string distance = spell_distance(scalar, &first[offset], &second[offset]);
  const std::string share = spell_share(difference.differing, difference.compared, "values");
  if (sides.first.empty())
    return fmt::format("{} is {}, expected {}{}{}{}", place, b, a, allowed, distance, share);
  return fmt::format("{} is {} on {} and {} on {}{}{}{}", place, a, sides.first, b, sides.second,
                     distance, allowed.empty() ? "" : ", not" + allowed, share);
}

}  // namespace crosskern::conformance
