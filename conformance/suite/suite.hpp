// The built-in suite: embedded cases, checks of the C++ interface, and the kernel library's checks.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "conformance/kernels/checks.hpp"
#include "conformance/session/session.hpp"

namespace crosskern::conformance {

/// Names are "GROUP/CASE". With `pictures`, rows keep small ones of the images that a case wrote.
std::vector<Task> builtin_suite(bool pictures = false);

/// The files of suite/cases, by relative path.
const std::map<std::string, std::string>& suite_files();
/// What a case file cannot express: typed kernels, replay, waits, lifetimes and every format.
std::vector<KernelCheck> library_checks();

}  // namespace crosskern::conformance
