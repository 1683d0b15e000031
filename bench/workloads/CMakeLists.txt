# Include as "bench/workloads/workloads.hpp".
add_library(crosskern_workloads STATIC workloads.cpp)
target_link_libraries(crosskern_workloads PUBLIC crosskern_kernel_checks PRIVATE fmt::fmt)
