#include "support/blocks.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace crosskern::support {

using Shape = Member::Shape;

bool holds_struct(const Member& member) {
  return member.shape == Shape::structure || std::ranges::any_of(member.members, holds_struct);
}

std::uint64_t count_numbers(const Member& member) {
  if (member.shape == Shape::scalar) return 1;
  std::uint64_t total = 0;
  for (const Member& part : member.members) total += count_numbers(part);
  return member.shape == Shape::structure ? total : total * member.count;
}

std::vector<Scalar> scalars_in(const Member& member) {
  if (member.shape == Shape::scalar) return {member.scalar};
  std::vector<Scalar> all;
  for (const Member& part : member.members) {
    for (const Scalar scalar : scalars_in(part)) {
      if (std::ranges::count(all, scalar) == 0) all.push_back(scalar);
    }
  }
  return all;
}

const Member* element_array(const Member& block) {
  if (block.members.empty()) return nullptr;
  const Member& last = block.members.back();
  // With `layout(offset)`, the last member need not be the last in memory.
  const bool is_at_end =
      std::ranges::max_element(block.members, {}, &Member::offset)->offset == last.offset;
  return last.shape == Shape::array && last.stride != 0 && is_at_end ? &last : nullptr;
}

std::uint64_t size_with(const Member& block, std::uint64_t elements) {
  const Member* array = element_array(block);
  if (array == nullptr) return block.size;
  return array->offset + std::max<std::uint64_t>(elements, array->count) * array->stride;
}

std::uint64_t elements_in(const Member& block, std::uint64_t size) {
  const Member* array = element_array(block);
  if (array == nullptr) return 0;
  // The last element needs no padding after it.
  const std::uint64_t first_end = array->offset + array->members[0].size;
  const std::uint64_t count = size < first_end ? 0 : (size - first_end) / array->stride + 1;
  return array->count != 0 ? std::min<std::uint64_t>(count, array->count) : count;
}

const Member* unsized_array(const Member& block) {
  if (block.members.empty()) return nullptr;
  const Member& last = block.members.back();
  return last.shape == Shape::array && last.count == 0 ? &last : nullptr;
}

bool is_nameless(const Member& member) {
  return std::ranges::any_of(member.members, [&](const Member& part) {
    return (member.shape == Shape::structure && part.name.empty()) || is_nameless(part);
  });
}

bool has_records(const Member& block) {
  return (block.members.size() > 1 || std::ranges::any_of(block.members, holds_struct)) &&
         !is_nameless(block);
}

std::optional<NamedNumber> number_at(const Member& member, std::uint64_t offset) {
  if (member.shape == Shape::scalar)
    return offset == 0 ? std::optional(NamedNumber{member.scalar}) : std::nullopt;
  if (member.shape == Shape::structure) {
    for (const Member& part : member.members) {
      auto found = part.offset <= offset ? number_at(part, offset - part.offset) : std::nullopt;
      if (!found) continue;
      found->path.insert(0, "." + part.name);
      return found;
    }
    return std::nullopt;
  }
  if (member.stride == 0) return std::nullopt;
  // The columns of a row-major matrix lie among each other, so each must be tried.
  const bool is_array = member.shape == Shape::array;
  const std::uint64_t last = offset / member.stride;
  for (std::uint64_t i = is_array ? last : 0; i <= last; ++i) {
    if (member.count != 0 && i >= member.count) break;
    auto found = number_at(member.members[0], offset - i * member.stride);
    if (!found) continue;
    found->path.insert(0, member.shape == Shape::vector ? fmt::format(".{}", "xyzw"[i % 4])
                                                        : fmt::format("[{}]", i));
    if (is_array) found->element = i;
    return found;
  }
  return std::nullopt;
}

}  // namespace crosskern::support
