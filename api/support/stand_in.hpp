// Lets what a captured program's driver gave be judged like any device's result.
#pragma once

#include <crosskern/device.hpp>
#include <map>
#include <memory>

namespace crosskern::detail {

/// The results of one dispatch on a device that is not here.
struct StandIn {
  std::string device;
  std::uint32_t subgroup_size = 0;                        ///< 0 if it is not known.
  std::map<std::string, std::vector<std::byte>> results;  ///< All of each resource, by its label.
};

/// Until the next begin_judging(), the device runs no dispatch, and gets these results instead.
void stand_in(const Device& device, std::shared_ptr<const StandIn> results);

/// The same shader, in whose findings the one file that its lines refer to has this path.
Shader with_source_file(const Shader& shader, const std::string& path);

}  // namespace crosskern::detail
