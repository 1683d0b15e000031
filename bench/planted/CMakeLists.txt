find_library(CROSSKERN_VULKAN_LOADER libvulkan.so.1 REQUIRED)
add_library(crosskern_faulty_vulkan MODULE faulty_vulkan.cpp)
set_target_properties(crosskern_faulty_vulkan PROPERTIES OUTPUT_NAME vulkan SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/faulty")
target_compile_definitions(crosskern_faulty_vulkan PRIVATE REAL_LOADER="${CROSSKERN_VULKAN_LOADER}")
target_include_directories(crosskern_faulty_vulkan SYSTEM PRIVATE "${CROSSKERN_SPIRV_HEADERS}")
target_link_libraries(crosskern_faulty_vulkan PRIVATE crosskern_headers ${CMAKE_DL_LIBS})
