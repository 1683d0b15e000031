// The kernel library's part of the built-in suite: every kernel against a CPU reference.
#pragma once

#include <crosskern/device.hpp>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace crosskern::conformance {

/// A kernel gave a wrong result. The message names the element and both values.
class Mismatch : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct KernelCheck {
  std::string name;  ///< "KERNEL/CASE", in letters, digits and '_'.
  /// Throws Mismatch on a wrong result, and Error with Errc::unsupported on a missing feature.
  std::function<void(const Device&)> run;
};

std::vector<KernelCheck> kernel_checks();

}  // namespace crosskern::conformance
