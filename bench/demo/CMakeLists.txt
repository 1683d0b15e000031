add_executable(crosskern-demo effects.cpp main.cpp)
target_link_libraries(crosskern-demo PRIVATE crosskern_examples crosskern_kernel_checks)

if(CROSSKERN_BUILD_TESTS)
  add_test(NAME demo COMMAND "${PROJECT_SOURCE_DIR}/scripts/software-gpu" $<TARGET_FILE:crosskern-demo>
           "${PROJECT_SOURCE_DIR}/examples/photo/astronaut.png" "${CMAKE_CURRENT_BINARY_DIR}/pictures")
  set_tests_properties(demo PROPERTIES ENVIRONMENT "CROSSKERN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache")
endif()
