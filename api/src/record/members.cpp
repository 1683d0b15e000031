#include "record/members.hpp"

namespace crosskern::detail {
namespace {

void collect(const Member& member, std::uint64_t base, std::vector<Leaf>& leaves) {
  if (member.shape == Member::Shape::scalar) {
    leaves.push_back({member.scalar, base});
  } else if (member.shape == Member::Shape::structure) {
    for (const Member& part : member.members) collect(part, base + part.offset, leaves);
  } else {
    for (std::uint64_t i = 0; i < member.count; ++i)
      collect(member.members[0], base + i * member.stride, leaves);
  }
}

}  // namespace

std::uint64_t count_numbers(const Member& member) {
  if (member.shape == Member::Shape::scalar) return 1;
  std::uint64_t total = 0;
  for (const Member& part : member.members) total += count_numbers(part);
  return member.shape == Member::Shape::structure ? total : total * member.count;
}

std::vector<Leaf> leaves_of(const Member& member, std::uint64_t base) {
  std::vector<Leaf> leaves;
  collect(member, base, leaves);
  return leaves;
}

}  // namespace crosskern::detail
