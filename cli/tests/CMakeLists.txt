find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

# Each module runs the real program as a user would. test_shared skips itself without ../shared.
file(GLOB modules CONFIGURE_DEPENDS test_*.py)
foreach(module IN LISTS modules)
  get_filename_component(name "${module}" NAME_WE)
  string(REPLACE "test_" "cli_" test "${name}")
  add_test(NAME ${test}
           COMMAND "${PROJECT_SOURCE_DIR}/scripts/software-gpu" "${Python3_EXECUTABLE}" -B -m unittest ${name}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(${test} PROPERTIES TIMEOUT 1800 SKIP_REGULAR_EXPRESSION "Ran 0 tests"
    ENVIRONMENT "CROSSKERN=$<TARGET_FILE:crosskern_cli>;CROSSKERN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache")
endforeach()
