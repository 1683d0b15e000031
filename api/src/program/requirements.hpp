// Holds a module against what a device can do. Only listed capabilities pass, so one that
// crosskern has never heard of is refused instead of mistranslated.
#pragma once

#include "backend/contract.hpp"
#include "program/reflect.hpp"
#include "support/limits.hpp"

namespace crosskern::detail {

/// The driver's DeviceInfo, with the features that its capabilities amount to.
DeviceInfo complete_info(const backend::Traits& traits);

/// Throws Errc::unsupported, naming the feature and the line. Capabilities that the module
/// declares but does not use are removed instead.
void require_features(spirv::Module& module, const backend::Traits& traits);

/// Throws Errc::limit_exceeded or Errc::unsupported for an interface that the device cannot take.
void require_limits(const std::string& name, const Reflection& reflection, const DeviceInfo& info);
void require_slots(const std::string& name, std::span<const backend::Slot> slots,
                   const DeviceInfo& info);

using support::device_label;

}  // namespace crosskern::detail
