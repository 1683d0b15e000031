# Include as "conformance/kernels/checks.hpp".
add_library(crosskern_kernel_checks STATIC checks.cpp data.cpp jobs.cpp reference.cpp)
target_include_directories(crosskern_kernel_checks PUBLIC "${PROJECT_SOURCE_DIR}" PRIVATE "${PROJECT_SOURCE_DIR}/shaders")
target_link_libraries(crosskern_kernel_checks PUBLIC crosskern_kernels_core)

if(CROSSKERN_BUILD_TESTS)
  file(GLOB tests CONFIGURE_DEPENDS tests/*.cpp)
  crosskern_add_test(kernels_test SOURCES ${tests} LIBRARIES crosskern_workloads)
  target_include_directories(kernels_test PRIVATE "${PROJECT_SOURCE_DIR}/shaders" "${PROJECT_SOURCE_DIR}/api/src")
endif()
