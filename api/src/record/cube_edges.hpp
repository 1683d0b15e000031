#pragma once

#include <crosskern/device_info.hpp>
#include <span>

#include "program/reflect.hpp"
#include "record/step.hpp"

namespace crosskern::detail {

/// On a device with Quirk::empty_cube_edges, throws Errc::unsupported if the dispatch may filter a
/// cube or gather from one.
void refuse_crossed_cube_edges(const spirv::Module& module, const Reflection& reflection,
                               std::span<const Bound> bindings, const DeviceInfo& info);

}  // namespace crosskern::detail
