file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
file(GLOB glsl CONFIGURE_DEPENDS */*.comp */*.glsl)

# With its internals, for this project's own programs.
add_library(crosskern_kernels_core STATIC ${sources})
crosskern_embed_files(crosskern_kernels_core NAME crosskern::kernels::detail::embedded_shaders
                      BASE "${CMAKE_CURRENT_SOURCE_DIR}" FILES ${glsl})
target_include_directories(crosskern_kernels_core PUBLIC include PRIVATE .)
target_link_libraries(crosskern_kernels_core PUBLIC crosskern_core)

# What users link. libcrosskern does not export its file functions, so this has its own.
add_library(crosskern_kernels SHARED $<TARGET_OBJECTS:crosskern_kernels_core> ../api/support/file.cpp)
add_library(crosskern::kernels ALIAS crosskern_kernels)
crosskern_publish(crosskern_kernels)
set_target_properties(crosskern_kernels PROPERTIES EXPORT_NAME kernels)
target_include_directories(crosskern_kernels PRIVATE ../api)
target_link_libraries(crosskern_kernels PUBLIC crosskern PRIVATE "$<BUILD_INTERFACE:fmt::fmt>")
