enable_testing()
find_package(GTest REQUIRED)

# crosskern_add_test(NAME SOURCES ... [LIBRARIES ...] [LAUNCHER ...] [AS_USER])
# One GoogleTest program, which CTest runs on the software drivers with every backend required.
# It can use the internals, unless it is AS_USER and names the shared libraries.
function(crosskern_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "AS_USER" "" "SOURCES;LIBRARIES;LAUNCHER")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE GTest::gmock_main ${arg_LIBRARIES})
  if(NOT arg_AS_USER)
    target_link_libraries(${name} PRIVATE crosskern_core)
  endif()
  target_compile_options(${name} PRIVATE -O0)  # Test bodies take far longer to optimize than to run.
  add_test(NAME ${name} COMMAND "${PROJECT_SOURCE_DIR}/scripts/software-gpu" ${arg_LAUNCHER}
           $<TARGET_FILE:${name}>
           WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  # A fresh heap holds zeros, which would hide memory that a software driver leaves unset.
  set_tests_properties(${name} PROPERTIES TIMEOUT 1800 ENVIRONMENT
    "MALLOC_PERTURB_=165;CROSSKERN_REQUIRE=vulkan,gl,reference;CROSSKERN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache")
endfunction()
