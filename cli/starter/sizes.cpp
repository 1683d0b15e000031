#include "cli/starter/sizes.hpp"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cmath>
#include <numeric>
#include <set>
#include <string>

namespace crosskern::cli {
namespace {

constexpr std::uint64_t most_elements = 1U << 20U;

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
  if (member.type.starts_with('b') || member.shape > Member::Shape::vector) return Meaning::unknown;
  const std::vector<std::string> words = words_of(member.name);
  const auto has = [&](const std::set<std::string>& known) {
    return std::ranges::any_of(words, [&](const std::string& w) { return known.contains(w); });
  };
  if (is_float(member.scalar)) return has({"resolution"}) ? Meaning::side : Meaning::unknown;
  if (has({"offset", "pad", "padding", "start", "base", "first", "begin", "origin"}))
    return Meaning::offset;
  // These count something other than the data's elements.
  if (has({"kernel", "filter", "window", "tile", "block", "batch", "step", "steps", "iterations",
           "iteration", "channels", "channel", "samples", "bins"})) {
    return Meaning::unknown;
  }
  if (has({"width",      "height", "depth", "rows", "cols", "columns", "pitch",
           "resolution", "extent", "dim",   "dims", "lda",  "ldb",     "ldc",
           "w",          "h",      "nx",    "ny",   "nz",   "nrows",   "ncols"}) ||
      member.name == "M" || member.name == "K") {
    return Meaning::side;
  }
  if (!has({"count", "length", "len", "size", "sizes", "total", "num", "numel", "elements", "n"}))
    return Meaning::unknown;
  return member.shape == Member::Shape::vector ? Meaning::side : Meaning::length;
}

void add_members(const Member& structure, std::vector<const Member*>& all) {
  for (const Member& member : structure.members) {
    if (!member.used) continue;
    if (member.shape == Member::Shape::structure) {
      add_members(member, all);
    } else {
      all.push_back(&member);
    }
  }
}

std::vector<const Member*> parameters_of(const Interface& interface) {
  std::vector<const Member*> all;
  if (interface.push_constants) add_members(*interface.push_constants, all);
  for (const Resource& resource : interface.resources) add_members(resource.block, all);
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
  line_ = grid_rank == 1 && rank_ > 1 && bounding_sides != 1;
  choose_side(group, grid_rank);
  threads_.assign(grid_rank, line_ ? elements_ : side_);
  for (const Resource& resource : interface.resources) {
    if (grid_rank == 3 && resource.cube && writes(resource.access))
      threads_[2] = std::min<std::uint64_t>(threads_[2], resource.layered ? 12 : 6);
  }

  unsigned overrun = 0;
  for (const Member* member : parameters) {
    const Meaning meaning = meaning_of(*member);
    for (std::uint32_t c = 0; c < 4; ++c) {
      const auto bound = use_.bounds.find({member->name, c});
      if (bound == use_.bounds.end()) continue;
      longest_bound_ = std::max(longest_bound_, value(*member, c));
      // `if (i <= count)` lets one invocation too many through, if there is one.
      if (bound->second.inclusive && !bound->second.linear &&
          (meaning == Meaning::side || meaning == Meaning::length)) {
        overrun |= bound->second.axes;
      }
    }
  }
  for (std::uint32_t axis = 0; axis < grid_rank; ++axis) threads_[axis] += overrun >> axis & 1U;
}

void Sizes::choose_side(const std::array<std::uint32_t, 3>& group, std::uint32_t grid_rank) {
  const std::uint64_t unit = std::lcm(std::lcm(group[0], group[1]), std::uint64_t{group[2]});
  const auto set = [&](std::uint64_t side) {
    side_ = side;
    elements_ = side * (rank_ > 1 ? side : 1) * (rank_ > 2 ? side : 1);
  };
  const std::uint64_t least = rank_ == 1 ? 1024 : rank_ == 2 ? 32 : 16;
  const std::uint64_t groups = rank_ == 1 ? 4 : line_ ? 1 : 2;
  set(unit * std::max(groups, (least + unit - 1) / unit));
  const bool guarded = (use_.compared & 1U) != 0;
  if (rank_ == 1 && use_.fitting >= (guarded ? 2 * unit : unit) && use_.fitting <= most_elements)
    set(guarded ? use_.fitting : use_.fitting / unit * unit);
  // A wide group makes a huge cube. A shader that checks its id can have a narrower one.
  if (elements_ > most_elements) set(guarded && grid_rank == 3 && unit == group[0] ? 64 : unit);
}

std::uint64_t Sizes::reach(const Slopes& slopes) const {
  const double end = std::max(slopes[0] * static_cast<double>(elements_),
                              std::max(slopes[1], slopes[2]) * static_cast<double>(side_));
  // An index that grows faster still is a hash, or made for a grid that is far larger.
  if (end > 4.0 * most_elements) return elements_;
  return std::max(elements_, static_cast<std::uint64_t>(std::ceil(end)));
}

std::uint64_t Sizes::elements(const Resource& buffer) const {
  const auto index = use_.indices.find(buffer.name);
  return std::max(longest_bound_, index == use_.indices.end() ? elements_ : reach(index->second));
}

bool Sizes::is_bound(const Member& member) const {
  const auto first = use_.bounds.lower_bound({member.name, 0});
  return first != use_.bounds.end() && first->first.first == member.name;
}

bool Sizes::holds_size(const Member& member) const {
  return is_bound(member) || meaning_of(member) == Meaning::side;
}

std::uint64_t Sizes::value(const Member& member, std::uint32_t component) const {
  const Meaning meaning = meaning_of(member);
  if (meaning == Meaning::offset) return 0;
  const Slot slot{member.name, component};
  const auto bound = use_.bounds.find(slot);
  const bool bounds = bound != use_.bounds.end();
  if (meaning == Meaning::side)
    return member.shape == Member::Shape::scalar || component < rank_ || bounds ? side_ : 1;
  if (const auto pitch = use_.pitches.find(slot);
      pitch != use_.pitches.end() && threads_.size() > 1) {
    if (pitch->second == 4) return side_ * side_;
    if (pitch->second == 1 || pitch->second == 2 || pitch->second == 6) return side_;
  }
  if (!bounds) {
    if (meaning == Meaning::unknown) return 1;
    return member.name == "N" ? side_ : elements_;  // N beside M and K is a side.
  }
  if (rank_ > 1 && !bound->second.linear && (!line_ || member.name == "N")) return side_;
  return reach(bound->second.slopes);
}

Value Sizes::value(const SpecializationConstant& constant) const {
  const auto bound = use_.bounds.find({constant.name, 0});
  if (constant.name.empty() || bound == use_.bounds.end()) return constant.value;
  if (bound->second.alone)
    return std::min(value({.name = constant.name, .type = constant.type}, 0), elements_);
  // Of a shape's several constants, only the outermost can grow without the others.
  const std::vector<std::string> words = words_of(constant.name);
  const bool outermost = std::ranges::any_of(words, [](const std::string& word) {
    return word == "batch" || word == "batches" || word == "outer";
  });
  return outermost ? Value(side_) : constant.value;
}

}  // namespace crosskern::cli
