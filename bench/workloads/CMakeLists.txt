# Include as "bench/workloads/workloads.hpp".
add_library(crosskern_workloads STATIC baselines.cpp workloads.cpp)
crosskern_embed_files(crosskern_workloads NAME crosskern::bench::baseline_shaders
                      BASE "${CMAKE_CURRENT_SOURCE_DIR}" FILES copy.comp fma.comp matrix.comp ssdo_direct.comp)
target_include_directories(crosskern_workloads PRIVATE "${PROJECT_SOURCE_DIR}/shaders")
target_link_libraries(crosskern_workloads PUBLIC crosskern_kernel_checks PRIVATE fmt::fmt)
