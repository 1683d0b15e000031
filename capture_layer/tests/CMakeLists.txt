# What cli/tests/test_capture.py captures.
find_library(CROSSKERN_VULKAN_LOADER libvulkan.so.1 REQUIRED)
add_executable(vulkan_program vulkan_program.cpp)
target_compile_options(vulkan_program PRIVATE -O0)
target_link_libraries(vulkan_program PRIVATE crosskern_headers "${CROSSKERN_VULKAN_LOADER}")
