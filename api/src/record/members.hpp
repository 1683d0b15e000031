// Walks the numbers of a reflected block.
#pragma once

#include <crosskern/detail/element.hpp>
#include <crosskern/interface.hpp>
#include <set>
#include <vector>

namespace crosskern::detail {

/// Each number in order, with its offset from `base`, which is where `member` starts.
std::vector<Leaf> leaves_of(const Member& member, std::uint64_t base = 0);

inline constexpr std::uint64_t all_items = ~std::uint64_t{0};
/// Its numbers and the fields of its structs, as far as the first `most_items` of each array. The
/// names refer to its strings.
Element outline_of(const Member& member, std::uint64_t most_items = all_items);

/// Whether both lie in matrices, but at different places.
bool is_transposed(const Leaf& host, const Leaf& shader);

}  // namespace crosskern::detail
