#pragma once

#include <crosskern/device.hpp>

#include "support/choices.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace crosskern::detail {

/// Completes and validates the options that do not choose a device.
inline DeviceOptions with_checks_from_environment(DeviceOptions options) {
  if (options.capture.empty()) options.capture = support::environment("CROSSKERN_CAPTURE");
  options.checks = support::with_environment(options.checks);
  if (options.timeout && !(options.timeout->count() >= 0)) {
    support::fail(Errc::invalid_argument, "the time-out of {} s is not a length of time",
                  options.timeout->count());
  }
  return options;
}

}  // namespace crosskern::detail
