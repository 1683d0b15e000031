# Include as "conformance/kernels/checks.hpp".
add_library(crosskern_kernel_checks STATIC checks.cpp)
target_include_directories(crosskern_kernel_checks PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(crosskern_kernel_checks PUBLIC crosskern PRIVATE fmt::fmt)
