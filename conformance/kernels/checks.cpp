#include "checks.hpp"

namespace crosskern::conformance {

std::vector<KernelCheck> kernel_checks() { return {}; }

}  // namespace crosskern::conformance
