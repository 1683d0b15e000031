# All of the library, internals included, for this project's own programs. Each backend adds itself.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS backend/*.cpp cures/*.cpp src/*.cpp spirv/*.cpp support/*.cpp)
add_library(crosskern_core STATIC ${sources})
crosskern_embed_files(crosskern_core NAME crosskern::detail::embedded_files
                      BASE "${CMAKE_CURRENT_SOURCE_DIR}/src/instrument" FILES runtime.glsl)
crosskern_embed_files(crosskern_core NAME crosskern::detail::embedded_run_files
                      BASE "${CMAKE_CURRENT_SOURCE_DIR}/src/execute" FILES indirect.comp)
set_source_files_properties(src/handles/names.cpp PROPERTIES
                            COMPILE_DEFINITIONS CROSSKERN_VERSION="${PROJECT_VERSION}")
target_include_directories(crosskern_core PUBLIC include . PRIVATE src)
target_link_libraries(crosskern_core PUBLIC crosskern_headers fmt::fmt
                      PRIVATE crosskern_glslang Threads::Threads)
# Debian's glslang has no type information for this check to use.
set_source_files_properties(src/frontend/glslang.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=vptr)
# A hash of the linked code, which is part of every cache key.
target_link_options(crosskern_core INTERFACE "LINKER:--build-id=sha1")
# See support/guarded.cpp.
target_link_options(crosskern_core INTERFACE
                    "LINKER:--wrap=__assert_fail,--undefined=__wrap___assert_fail")
add_library(crosskern_support ALIAS crosskern_core)

# What users link: the same objects, of which only the public names are exported.
add_library(crosskern SHARED $<TARGET_OBJECTS:crosskern_core>)
add_library(crosskern::crosskern ALIAS crosskern)
crosskern_publish(crosskern)
target_link_libraries(crosskern PUBLIC "$<BUILD_INTERFACE:crosskern_headers>" PRIVATE crosskern_core)

# What crosskern_add_shaders() runs.
add_executable(crosskern_embed tools/embed.cpp)
add_executable(crosskern::embed ALIAS crosskern_embed)
set_target_properties(crosskern_embed PROPERTIES OUTPUT_NAME crosskern-embed EXPORT_NAME embed)
target_include_directories(crosskern_embed PRIVATE src)
target_link_libraries(crosskern_embed PRIVATE crosskern_support)

if(CROSSKERN_BUILD_TESTS)
  add_subdirectory(tests)
endif()
