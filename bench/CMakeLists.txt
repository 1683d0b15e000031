add_subdirectory(workloads)
add_subdirectory(demo)
if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/peers/CMakeLists.txt")
  add_subdirectory(peers)
endif()

# Include as "bench/...".
add_library(crosskern_bench STATIC
            benchmark.cpp ceilings.cpp comparison.cpp ranking.cpp shards.cpp statistics.cpp)
target_link_libraries(crosskern_bench PUBLIC crosskern_conformance PRIVATE crosskern_workloads)

find_package(benchmark REQUIRED)
add_executable(crosskern-benchmarks google_benchmark.cpp)
target_link_libraries(crosskern-benchmarks PRIVATE crosskern_workloads crosskern_support benchmark::benchmark)

if(CROSSKERN_BUILD_TESTS)
  add_subdirectory(planted)
  add_subdirectory(tests)
endif()
