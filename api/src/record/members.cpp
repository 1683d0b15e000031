#include "record/members.hpp"

namespace crosskern::detail {
namespace {

void collect(const Member& member, std::uint64_t base, Element& found) {
  if (member.shape == Member::Shape::scalar) {
    found.leaves.push_back({member.scalar, base});
  } else if (member.shape == Member::Shape::structure) {
    for (const Member& part : member.members) {
      found.names.push_back({part.name, found.leaves.size()});
      collect(part, base + part.offset, found);
    }
  } else {
    for (std::uint64_t i = 0; i < member.count; ++i)
      collect(member.members[0], base + i * member.stride, found);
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
  Element found;
  collect(member, base, found);
  return std::move(found.leaves);
}

std::vector<Name> names_of(const Member& member) {
  Element found;
  collect(member, 0, found);
  return std::move(found.names);
}

std::set<Scalar> scalars_of(const Member& member) {
  if (member.shape == Member::Shape::scalar) return {member.scalar};
  std::set<Scalar> scalars;
  for (const Member& part : member.members) scalars.merge(scalars_of(part));
  return scalars;
}

}  // namespace crosskern::detail
