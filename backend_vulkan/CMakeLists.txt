file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(crosskern_backend_vulkan OBJECT ${sources})
target_include_directories(crosskern_backend_vulkan PRIVATE ../api ../api/include)
target_compile_definitions(crosskern_backend_vulkan PRIVATE VK_NO_PROTOTYPES)
target_link_libraries(crosskern_backend_vulkan PRIVATE crosskern_headers crosskern_glslang fmt::fmt
                      ${CMAKE_DL_LIBS})
target_link_libraries(crosskern_core PRIVATE crosskern_backend_vulkan)
target_link_libraries(crosskern PRIVATE crosskern_backend_vulkan)  # The core never calls host.cpp.
