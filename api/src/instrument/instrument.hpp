// Compiles checks into a module before either backend sees it.
#pragma once

#include "backend/contract.hpp"
#include "instrument/log.hpp"
#include "spirv/module.hpp"

namespace crosskern::detail {

struct Instrumentation {
  LogLayout layout;
  spirv::Id log_variable = 0;  ///< A storage buffer that still needs its binding.
};

/// Adds the checks, and those that the device's quirks call for. Nothing if none of them reports.
std::optional<Instrumentation> instrument(spirv::Module& module, const Checks& checks,
                                          const Interface& interface, const backend::Traits& traits,
                                          bool robust);

}  // namespace crosskern::detail
