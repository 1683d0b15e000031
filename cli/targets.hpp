// Which devices the flags ask for, and a way to ask one a question without risk.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/options.hpp"
#include "conformance/session/session.hpp"

namespace crosskern::cli {

std::vector<conformance::Target> choose_targets(const Options& options);

/// Runs `work` in a child process, and gives its text. Its Error is thrown here, and a crash or a
/// time-out is Errc::driver.
std::string isolated(const Options& options, const std::function<std::string()>& work);

}  // namespace crosskern::cli
