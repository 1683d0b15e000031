#include "workloads.hpp"

namespace crosskern::bench {

std::vector<Workload> workloads(WorkloadSize /*size*/) { return {}; }

}  // namespace crosskern::bench
