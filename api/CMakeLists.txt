file(GLOB_RECURSE sources CONFIGURE_DEPENDS backend/*.cpp src/*.cpp spirv/*.cpp support/*.cpp)
add_library(crosskern SHARED ${sources})
crosskern_embed_files(crosskern NAME crosskern::detail::embedded_files
                      BASE "${CMAKE_CURRENT_SOURCE_DIR}/src/instrument" FILES runtime.glsl)
crosskern_embed_files(crosskern NAME crosskern::detail::embedded_run_files
                      BASE "${CMAKE_CURRENT_SOURCE_DIR}/src/execute" FILES indirect.comp)
add_library(crosskern::crosskern ALIAS crosskern)
set_target_properties(crosskern PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${CROSSKERN_SOVERSION})
target_compile_features(crosskern PUBLIC cxx_std_20)
set_source_files_properties(src/handles/names.cpp PROPERTIES
                            COMPILE_DEFINITIONS CROSSKERN_VERSION="${PROJECT_VERSION}")
target_include_directories(crosskern PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
                           PRIVATE . src)
target_link_libraries(crosskern PUBLIC "$<BUILD_INTERFACE:crosskern_headers>"
                      PRIVATE crosskern_glslang fmt::fmt Threads::Threads)
# Debian's glslang has no type information for this check to use.
set_source_files_properties(src/frontend/glslang.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=vptr)
# A host may link another glslang or SPIRV-Cross.
target_link_options(crosskern PRIVATE "LINKER:--exclude-libs,ALL")
# A hash of the linked code, which is part of every cache key.
target_link_options(crosskern PRIVATE "LINKER:--build-id=sha1")
# See support/guarded.cpp.
target_link_options(crosskern PRIVATE "LINKER:--wrap=__assert_fail")

# For this project's own tools: "support/*.hpp", which is not installed.
add_library(crosskern_support INTERFACE)
target_include_directories(crosskern_support INTERFACE .)
target_link_libraries(crosskern_support INTERFACE crosskern fmt::fmt)

# What crosskern_add_shaders() runs.
add_executable(crosskern_embed tools/embed.cpp)
add_executable(crosskern::embed ALIAS crosskern_embed)
set_target_properties(crosskern_embed PROPERTIES OUTPUT_NAME crosskern-embed EXPORT_NAME embed)
target_include_directories(crosskern_embed PRIVATE src)
target_link_libraries(crosskern_embed PRIVATE crosskern_support)

if(CROSSKERN_BUILD_TESTS)
  add_subdirectory(tests)
endif()
