// The passes of quirks whose faults our own emulation can meet too.
#pragma once

#include <crosskern/device_info.hpp>

#include "spirv/pipeline.hpp"

namespace crosskern::backend {

/// A backend that rewrites a module runs these after that. For any other, the core does.
std::vector<spirv::Pass> last_cures(const DeviceInfo& info);

}  // namespace crosskern::backend
