#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace crosskern {

/// Why a call failed. The numbers are stable.
enum class Errc {
  invalid_argument = 1,    ///< The call is wrong on every device.
  invalid_shader = 2,      ///< The shader does not compile, or is not valid SPIR-V.
  interface_mismatch = 3,  ///< A typed kernel's struct does not fit its shader.
  io = 4,                  ///< A file could not be read or written.
  no_device = 5,           ///< No device matches the request.
  unsupported = 6,         ///< This device, or crosskern, lacks a feature.
  limit_exceeded = 7,      ///< A size or count is over a limit.
  out_of_memory = 8,
  device_lost = 9,
  timeout = 10,
  driver = 11,        ///< The driver failed, or its validation reported an error.
  check_failed = 12,  ///< A check found a fault and no handler was set. See checks.hpp.
  internal = 13,      ///< The fault is crosskern's own, or that of a compiler inside it.
};

std::string_view name(Errc code);

/// The one exception that the library throws. Its message names the object, value and limit.
class Error : public std::runtime_error {
 public:
  Error(Errc code, const std::string& message) : std::runtime_error(message), code_(code) {}
  [[nodiscard]] Errc code() const noexcept { return code_; }

 private:
  Errc code_;
};

}  // namespace crosskern
