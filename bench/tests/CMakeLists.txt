crosskern_add_test(statistics_test SOURCES statistics_test.cpp LIBRARIES crosskern_bench)

add_test(NAME google_benchmark
         COMMAND "${PROJECT_SOURCE_DIR}/scripts/software-gpu" $<TARGET_FILE:crosskern-benchmarks>
                 --benchmark_filter=^copy/ --benchmark_min_time=0.01)
set_tests_properties(google_benchmark PROPERTIES
                     PASS_REGULAR_EXPRESSION "copy/vulkan/[^\n]*GB=.*copy/gl/[^\n]*GB=")
