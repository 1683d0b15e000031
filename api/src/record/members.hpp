// Walks the numbers of a reflected block.
#pragma once

#include <crosskern/detail/element.hpp>
#include <crosskern/interface.hpp>
#include <set>
#include <vector>

namespace crosskern::detail {

/// An unsized array counts as empty.
std::uint64_t count_numbers(const Member& member);
/// Each number in order, with its offset from `base`, which is where `member` starts.
std::vector<Leaf> leaves_of(const Member& member, std::uint64_t base = 0);
/// The fields of the structs in `member`, at any depth. They refer to its strings.
std::vector<Name> names_of(const Member& member);
/// The types of its numbers, those of an unsized array included.
std::set<Scalar> scalars_of(const Member& member);

}  // namespace crosskern::detail
