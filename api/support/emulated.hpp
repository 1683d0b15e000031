// What a kernel's device has emulated for it, for the tool's reports.
#pragma once

#include <crosskern/device_info.hpp>
#include <crosskern/kernel.hpp>

namespace crosskern::detail {

/// Has the driver compile the kernel, if that is still to do.
std::set<Feature> emulated_features(const AnyKernel& kernel);

}  // namespace crosskern::detail
