#include "cli/starter/sizes.hpp"

#include <algorithm>
#include <bit>
#include <cctype>
#include <numeric>
#include <set>
#include <string>

namespace crosskern::cli {
namespace {

enum class Meaning : std::uint8_t { unknown, side, length, offset };

/// "inputWidth" and "input_width" both give "input" and "width".
std::vector<std::string> words_of(const std::string& name) {
  std::vector<std::string> words(1);
  unsigned char previous = 0;
  for (const char each : name) {
    const auto c = static_cast<unsigned char>(each);
    if (std::isalpha(c) == 0 || (std::isupper(c) != 0 && std::islower(previous) != 0))
      words.emplace_back();
    if (std::isalpha(c) != 0) words.back() += static_cast<char>(std::tolower(c));
    previous = c;
  }
  return words;
}

Meaning meaning_of(const Member& member) {
  if (is_float(member.scalar) || member.type.starts_with('b') ||
      member.shape > Member::Shape::vector) {
    return Meaning::unknown;
  }
  const std::vector<std::string> words = words_of(member.name);
  const auto has = [&](const std::set<std::string>& known) {
    return std::ranges::any_of(words, [&](const std::string& w) { return known.contains(w); });
  };
  if (has({"offset", "pad", "padding", "start", "base", "first", "begin", "origin"}))
    return Meaning::offset;
  // These count something other than the data's elements.
  if (has({"kernel", "filter", "window", "tile", "block", "batch", "step", "steps", "iterations",
           "iteration", "channels", "channel", "samples", "bins"})) {
    return Meaning::unknown;
  }
  if (has({"width", "height", "depth", "rows", "cols", "columns", "pitch", "resolution", "extent",
           "dim", "dims", "lda", "ldb", "ldc", "w", "h", "nx", "ny", "nz"}) ||
      member.name == "M" || member.name == "K") {
    return Meaning::side;
  }
  if (!has({"count", "length", "len", "size", "sizes", "total", "num", "numel", "elements", "n"}))
    return Meaning::unknown;
  return member.shape == Member::Shape::vector ? Meaning::side : Meaning::length;
}

std::vector<const Member*> parameters_of(const Interface& interface) {
  std::vector<const Member*> all;
  const auto add = [&](const Member& block) {
    for (const Member& member : block.members) {
      if (member.used) all.push_back(&member);
    }
  };
  if (interface.push_constants) add(*interface.push_constants);
  for (const Resource& resource : interface.resources) add(resource.block);
  return all;
}

}  // namespace

Sizes::Sizes(const Interface& interface, GridUse use) : use_(std::move(use)) {
  const auto& group = interface.group_size;
  std::uint32_t grid_rank = group[2] > 1 ? 3 : group[1] > 1 ? 2 : 1;
  grid_rank = std::max(grid_rank, static_cast<std::uint32_t>(std::bit_width(use_.axes)));
  rank_ = grid_rank;
  for (const Resource& resource : interface.resources) {
    if (resource.used && resource.dimensions > 1) rank_ = std::max(rank_, 2U);
  }
  const std::vector<const Member*> parameters = parameters_of(interface);
  std::size_t bounding_sides = 0;
  for (const Member* member : parameters) {
    if (meaning_of(*member) != Meaning::side) continue;
    rank_ = std::max(rank_, 2U);
    if (is_bound(*member)) ++bounding_sides;
  }
  // `if (i < rows)` has an invocation for each row, and `if (i < rows * cols)` for each element.
  const bool line_of_invocations = grid_rank == 1 && rank_ > 1 && bounding_sides != 1;

  const std::uint64_t unit = std::lcm(std::lcm(group[0], group[1]), std::uint64_t{group[2]});
  const std::uint64_t least = rank_ == 1 ? 1024 : rank_ == 2 ? 32 : 16;
  const std::uint64_t groups = rank_ == 1 ? 4 : line_of_invocations ? 1 : 2;
  side_ = unit * std::max(groups, (least + unit - 1) / unit);
  elements_ = side_ * (rank_ > 1 ? side_ : 1) * (rank_ > 2 ? side_ : 1);
  threads_.assign(grid_rank, line_of_invocations ? elements_ : side_);
}

std::uint64_t Sizes::value(const Member& member, std::uint32_t component) const {
  const Meaning meaning = meaning_of(member);
  if (meaning == Meaning::offset) return 0;
  if (meaning == Meaning::unknown && !is_bound(member)) return 1;
  if (member.shape == Member::Shape::vector) return component < rank_ ? side_ : 1;
  // N beside M and K is a side, as is whatever bounds one axis of a grid with several.
  if (meaning == Meaning::side || member.name == "N") return side_;
  const bool one_axis =
      is_bound(member) && threads_[0] == side_ && !use_.linear.contains(member.name);
  return one_axis ? side_ : elements_;
}

}  // namespace crosskern::cli
