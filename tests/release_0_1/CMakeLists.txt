# What users of release 0.1.0 wrote and stored. See "Compatibility" in docs/development.md.
find_package(benchmark REQUIRED)

crosskern_add_test(release_0_1_test AS_USER SOURCES programs_test.cpp tutorial/saxpy_test.cpp
                   LIBRARIES crosskern::crosskern crosskern::kernels)
add_executable(release_0_1_saxpy tutorial/saxpy.cpp)
add_executable(release_0_1_benchmark tutorial/saxpy_benchmark.cpp)
target_link_libraries(release_0_1_benchmark PRIVATE benchmark::benchmark_main)
foreach(target release_0_1_test release_0_1_saxpy release_0_1_benchmark)
  target_link_libraries(${target} PRIVATE crosskern::crosskern)
  target_compile_options(${target} PRIVATE -O0)
  crosskern_add_shaders(${target} FILES tutorial/saxpy.comp)
endforeach()
crosskern_add_shaders(release_0_1_test FILES scale.comp NAMESPACE tripled DEFINES FACTOR=3
                      INCLUDE_DIRS tutorial OPTIMIZE)

if(CROSSKERN_BUILD_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  add_test(NAME release_0_1 COMMAND "${PROJECT_SOURCE_DIR}/scripts/software-gpu"
           "${Python_EXECUTABLE}" -B -m pytest -q -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}")
  set(variables "PYTHONPATH=${PROJECT_BINARY_DIR}/python" "CROSSKERN_BIN=${PROJECT_BINARY_DIR}/bin"
                "CROSSKERN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache")
  set_tests_properties(release_0_1 PROPERTIES TIMEOUT 900 ENVIRONMENT "${variables}")
endif()
