#pragma once

#include "conv2d/plan.hpp"

namespace crosskern::kernels::detail {

/// A rough time in microseconds. It picks the untuned plan, and the ones that the tuner tries.
double estimated_cost(const DeviceInfo& device, const Problem& problem, const Plan& plan);

}  // namespace crosskern::kernels::detail
