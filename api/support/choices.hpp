// How the library, the tool and Python spell backends, devices and checks.
#pragma once

#include <crosskern/checks.hpp>
#include <crosskern/device_info.hpp>

namespace crosskern::support {

/// "all" and "both" mean the two APIs.
bool means_both(std::string_view text);
/// Nothing for empty text. The error for an unknown name starts with `prefix`, and may suggest
/// `others` too.
std::optional<Backend> backend_named(std::string_view text, std::string_view prefix = "",
                                     const std::vector<std::string>& others = {});
/// The same, and nothing for both. The error says that `source` gave the name.
std::optional<Backend> backend_choice(std::string_view text, std::string_view source);
/// The chosen backend, or else the two APIs.
std::vector<Backend> backends_to_try(std::optional<Backend> chosen);

/// `[BACKEND:]INDEX|NAME`
struct DeviceChoice {
  std::optional<Backend> backend;
  std::string device;
};
DeviceChoice device_choice(std::string_view text);

/// Turns on each check in a list with commas. "1" means the standard ones, and "0" none.
void add_checks(Checks& checks, std::string_view list, std::string_view source);
/// With those that CROSSKERN_CHECK adds to every device.
Checks with_environment(Checks checks);
std::vector<std::string> check_names(const Checks& checks);

}  // namespace crosskern::support
