#include "record/host_types.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "record/members.hpp"
#include "spirv/layout.hpp"
#include "support/blocks.hpp"

namespace crosskern::detail {
namespace {

using Places = std::map<std::string, std::map<std::uint64_t, Name>>;

Places places_of(std::span<const Name> names, bool fold) {
  Places places;
  for (const Name& name : names) {
    if (name.text.empty()) continue;
    places[fold ? folded(name.text) : std::string(name.text)].emplace(name.leaf, name);
  }
  return places;
}

std::optional<Name> only_in(const std::map<std::uint64_t, Name>& one,
                            const std::map<std::uint64_t, Name>& other) {
  for (const auto& [place, name] : one) {
    if (!other.contains(place)) return name;
  }
  return std::nullopt;
}

// The same names with the byte offset of each as its place.
std::vector<Name> by_offset(const Element& element) {
  std::vector<Name> names = element.names;
  std::erase_if(names, [&](const Name& name) { return name.leaf >= element.leaves.size(); });
  for (Name& name : names) name.leaf = element.leaves[name.leaf].offset;
  return names;
}

bool is_unknown(const Leaf& leaf) { return leaf.unknown_bytes != 0; }

// Why the host's type is not `element`, which repeats every `stride` bytes.
std::optional<std::string> element_fault(const Element& host, const Member& element,
                                         std::uint64_t stride) {
  if (stride != 0 ? host.size != stride : host.size < element.size) {
    return fmt::format("elements of {} bytes, but {} takes {}", host.size, element.type,
                       stride != 0 ? stride : element.size);
  }
  const bool all_known = std::ranges::none_of(host.leaves, is_unknown);
  const Element shader = outline_of(element, all_known ? all_items : most_compared_items);
  for (const Leaf& leaf : shader.leaves) {
    const auto after = std::ranges::upper_bound(host.leaves, leaf.offset, {}, &Leaf::offset);
    const Leaf* found = after == host.leaves.begin() ? nullptr : &*std::prev(after);
    if (found != nullptr && leaf.offset - found->offset < found->unknown_bytes) continue;
    const bool there = found != nullptr && found->offset == leaf.offset;
    if (there && is_transposed(*found, leaf)) {
      return fmt::format(
          "a matrix of columns at byte {}, but {} has one of another shape, or row_major",
          leaf.offset, element.type);
    }
    if (there && found->scalar == leaf.scalar) continue;
    return fmt::format("{} at byte {} of each element, but {} has {} there",
                       there ? name(found->scalar) : "no number", leaf.offset, element.type,
                       name(leaf.scalar));
  }
  const auto misplaced = find_misplaced(by_offset(host), by_offset(shader));
  if (!misplaced) return std::nullopt;
  return fmt::format("'{}' at byte {} of each element, but {} has '{}' at byte {}",
                     misplaced->host.text, misplaced->host.leaf, element.type,
                     misplaced->shader.text, misplaced->shader.leaf);
}

// The array whose elements a buffer for this block holds, if there is one.
const Member* array_of(const Member& block) {
  const bool is_only = block.members.size() == 1 && block.members[0].shape == Member::Shape::array;
  return is_only ? block.members.data() : support::unsized_array(block);
}

// Why the host's type is not the start of the block. A buffer may end after the last member in use.
std::optional<std::string> start_fault(const Element& host, const Member& block) {
  Member start = block;
  start.size = std::min<std::uint64_t>(block.size, host.size);
  if (const Member* array = array_of(block); array != nullptr && array->offset < host.size) {
    const auto room = static_cast<std::uint32_t>((host.size - array->offset) / array->stride);
    start.members.back().count = array->count != 0 ? std::min(array->count, room) : room;
  }
  std::erase_if(start.members, [&](const Member& each) { return each.offset >= host.size; });
  return element_fault(host, start, 0);
}

// How often the host's type has a name of one of these members, for the name that it has most.
std::size_t most_repeats(const Element& host, const Member& structure) {
  std::map<std::string, std::size_t> counts;
  for (const Name& name : host.names) ++counts[folded(name.text)];
  std::size_t most = 0;
  for (const Member& member : structure.members) {
    if (!member.name.empty()) most = std::max(most, counts[folded(member.name)]);
  }
  return most;
}

std::optional<std::string> loose_block_fault(const Element& host, const Member& block) {
  const std::vector<Scalar> scalars = support::scalars_in(block);
  if (host.leaves.empty() || scalars.empty()) return std::nullopt;
  const bool all_known = std::ranges::none_of(host.leaves, is_unknown);
  const auto is_in_block = [&](const Leaf& leaf) {
    return std::ranges::count(scalars, leaf.scalar) > 0;
  };
  if (all_known && std::ranges::none_of(host.leaves, is_in_block)) {
    std::vector<std::string_view> names;
    for (const Scalar scalar : scalars) names.push_back(name(scalar));
    return fmt::format("{}, but the block holds {}", name(host.leaves[0].scalar),
                       fmt::join(names, " and "));
  }
  if (host.leaves.size() == 1) return std::nullopt;

  // Its names, or the count of its numbers, tell whether a type is meant to be an element.
  const Member* array = array_of(block);
  const Member& element = array != nullptr ? array->members[0] : block;
  const std::size_t repeats = most_repeats(host, element);
  const bool has_head = array != nullptr && block.members.size() > 1;
  const bool has_blocks_names = has_head && most_repeats(host, block) > 0;
  const bool as_many = all_known && support::count_numbers(element) == host.leaves.size();
  const bool like_element = repeats > 0 || (as_many && !has_blocks_names);
  if (array == nullptr) return like_element ? start_fault(host, block) : std::nullopt;
  auto fault = like_element ? exact_fault(host, block) : std::nullopt;
  if (like_element && !fault) return std::nullopt;

  // It may also be the block's other members and some elements, or just several elements.
  const bool like_several = repeats > 1 && (has_head || host.size % array->stride == 0);
  return has_blocks_names || like_several ? start_fault(host, block) : fault;
}

}  // namespace

std::string folded(std::string_view name) {
  std::string text;
  for (const unsigned char c : name) {
    if (c != '_') text += static_cast<char>(std::tolower(c));
  }
  return text;
}

std::optional<Misplaced> find_misplaced(std::span<const Name> host, std::span<const Name> shader) {
  // Exact spellings come first, for shaders that have both `n` and `N`.
  for (const bool fold : {false, true}) {
    const Places theirs = places_of(shader, fold);
    for (const auto& [text, ours] : places_of(host, fold)) {
      if (!theirs.contains(text)) continue;
      // Nested structs may repeat a name, so each side must have it where the other does not.
      const auto stray = only_in(ours, theirs.at(text));
      const auto wanted = only_in(theirs.at(text), ours);
      if (!stray || !wanted) continue;
      Misplaced found{*stray, *wanted};
      for (const Name& name : shader) {
        if (name.leaf <= stray->leaf) found.instead = name.text;
      }
      return found;
    }
  }
  return std::nullopt;
}

std::optional<std::string> exact_fault(const Element& host, const Member& block) {
  const Member* array = array_of(block);
  if (array == nullptr) return element_fault(host, block, 0);
  auto fault = element_fault(host, array->members[0], array->stride);
  if (fault) return array->count != 0 && !element_fault(host, block, 0) ? std::nullopt : fault;
  if (array->offset % array->stride == 0) return std::nullopt;
  return fmt::format("elements of {} bytes, but '{}' starts at byte {}", host.size, array->name,
                     array->offset);
}

std::optional<std::string> loose_fault(const Element& host, const Resource& resource) {
  for (const Declaration& each : resource.declarations) {
    if (!loose_block_fault(host, each.block)) return std::nullopt;
  }
  return loose_block_fault(host, resource.block);
}

std::optional<std::string> texel_fault(const Element& host, Format format) {
  const FormatInfo& info = describe(format);
  const auto other = std::ranges::find_if(host.leaves, [&](const Leaf& leaf) {
    return !is_unknown(leaf) && leaf.scalar != info.stored;
  });
  if (other == host.leaves.end()) return std::nullopt;
  const bool packs_a_texel = host.leaves.size() == 1 && info.channels > 1 &&
                             !is_signed(other->scalar) && host.size == info.size;
  if (packs_a_texel) return std::nullopt;
  return fmt::format("{}, which stores {}, not {}; nothing is converted", info.name,
                     name(info.stored), name(other->scalar));
}

}  // namespace crosskern::detail
