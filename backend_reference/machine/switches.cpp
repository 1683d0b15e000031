#include "backend_reference/machine/switches.hpp"

#include <algorithm>

namespace crosskern::reference {

void Switches::enter(std::uint32_t header, Lane lane, std::uint64_t selector) {
  if (program_.uses_subgroups)
    selectors_.try_emplace(header, program_.lanes()).first->second[lane] = selector;
}

bool Switches::may_part(std::uint32_t block, std::span<const Lane> lanes) const {
  return std::any_of(selectors_.begin(), selectors_.lower_bound(block), [&](const auto& each) {
    const std::vector<std::uint64_t>& selectors = each.second;
    const auto differs = [&](Lane lane) { return selectors[lane] != selectors[lanes[0]]; };
    return block < program_.blocks[each.first].switch_end && std::ranges::any_of(lanes, differs);
  });
}

}  // namespace crosskern::reference
