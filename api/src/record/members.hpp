// Walks the numbers of a reflected block.
#pragma once

#include <crosskern/detail/typed.hpp>
#include <crosskern/interface.hpp>
#include <vector>

namespace crosskern::detail {

/// An unsized array counts as empty.
std::uint64_t count_numbers(const Member& member);
/// Each number in order, with its offset from `base`, which is where `member` starts.
std::vector<Leaf> leaves_of(const Member& member, std::uint64_t base = 0);

}  // namespace crosskern::detail
