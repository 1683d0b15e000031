// Finds out what a device computes on its way, by running a dispatch again with each store, return
// and branch of one group printed.
#pragma once

#include "layers/judge/judge.hpp"

namespace crosskern::detail {

class DeviceState;

/// By operation and lane: for each time that it ran, the bits of each number.
using Probed =
    std::map<std::pair<std::uint32_t, reference::Lane>, std::vector<std::vector<std::uint64_t>>>;

/// This puts the dispatch's inputs back into the device's resources. Without `lanes` it takes all.
Probed probe(DeviceState& device, const Judgement& judgement, reference::Triple group,
             const std::set<reference::Lane>& lanes);

}  // namespace crosskern::detail
