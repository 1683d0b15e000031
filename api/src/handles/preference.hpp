// The order in which an API's devices are tried. It knows no driver, so that tests can make up
// GPUs.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "backend/contract.hpp"

namespace crosskern::detail {

/// Hardware comes first. Within it, the GPUs in `uuids` lead in that order, and then discrete ones.
inline std::vector<backend::Traits> by_preference(std::vector<backend::Traits> devices,
                                                  std::span<const std::string> uuids = {}) {
  std::ranges::stable_sort(devices, {}, [&](const backend::Traits& each) {
    const auto place =
        each.info.uuid.empty() ? uuids.end() : std::ranges::find(uuids, each.info.uuid);
    return std::tuple(each.info.software, place - uuids.begin(), !each.discrete);
  });
  return devices;
}

/// The UUIDs of the hardware among `devices`, best first.
inline std::vector<std::string> preferred_uuids(const std::vector<backend::Traits>& devices) {
  std::vector<std::string> uuids;
  for (const backend::Traits& each : by_preference(devices)) {
    if (!each.info.software && !each.info.uuid.empty()) uuids.push_back(each.info.uuid);
  }
  return uuids;
}

/// Those of `uuids` that one of `devices` has.
inline std::vector<std::string> shared_with(std::vector<std::string> uuids,
                                            const std::vector<backend::Traits>& devices) {
  std::erase_if(uuids, [&](const std::string& uuid) {
    return uuid.empty() || std::ranges::none_of(devices, [&](const backend::Traits& each) {
             return each.info.uuid == uuid;
           });
  });
  return uuids;
}

}  // namespace crosskern::detail
