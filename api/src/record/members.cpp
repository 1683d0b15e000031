#include "record/members.hpp"

#include <algorithm>

namespace crosskern::detail {
namespace {

void collect(const Member& member, std::uint64_t base, std::uint64_t most_items, Element& found) {
  if (member.shape == Member::Shape::scalar) {
    found.leaves.push_back({member.scalar, base});
  } else if (member.shape == Member::Shape::structure) {
    for (const Member& part : member.members) {
      found.names.push_back({part.name, found.leaves.size()});
      collect(part, base + part.offset, most_items, found);
    }
  } else if (member.shape == Member::Shape::matrix) {
    const Member& column = member.members[0];
    for (std::uint32_t c = 0; c < member.count; ++c) {
      for (std::uint32_t r = 0; r < column.count; ++r) {
        found.leaves.push_back(
            {.scalar = column.members[0].scalar,
             .offset = base + std::uint64_t{c} * member.stride + std::uint64_t{r} * column.stride,
             .row = static_cast<std::uint8_t>(r + 1),
             .column = static_cast<std::uint8_t>(c + 1)});
      }
    }
  } else {
    for (std::uint64_t i = 0; i < std::min<std::uint64_t>(member.count, most_items); ++i)
      collect(member.members[0], base + i * member.stride, most_items, found);
  }
}

}  // namespace

std::vector<Leaf> leaves_of(const Member& member, std::uint64_t base) {
  Element found;
  collect(member, base, all_items, found);
  return std::move(found.leaves);
}

Element outline_of(const Member& member, std::uint64_t most_items) {
  Element found;
  collect(member, 0, most_items, found);
  return found;
}

bool is_transposed(const Leaf& host, const Leaf& shader) {
  return host.row != 0 && shader.row != 0 &&
         (host.row != shader.row || host.column != shader.column);
}

}  // namespace crosskern::detail
