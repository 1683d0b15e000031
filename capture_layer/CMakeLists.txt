# The tool finds the layer from its own folder, so the build tree is laid out like a prefix.
include(GNUInstallDirs)
file(RELATIVE_PATH to_layer "${CMAKE_INSTALL_FULL_BINDIR}"
     "${CMAKE_INSTALL_FULL_LIBDIR}/crosskern-capture")
cmake_path(SET layer_folder NORMALIZE "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${to_layer}")

# The program may hold another C++ runtime, so the layer has its own and exports one name. It stays
# loaded when an instance is destroyed, since it keeps the connection to the tool.
file(GLOB sources CONFIGURE_DEPENDS layer/*.cpp)
add_library(crosskern_capture_layer MODULE ${sources})
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/layer/exports.map")
set_target_properties(crosskern_capture_layer PROPERTIES OUTPUT_NAME VkLayer_crosskern_capture
                      LIBRARY_OUTPUT_DIRECTORY "$<1:${layer_folder}>" LINK_DEPENDS "${exports}"
                      BUILD_RPATH "")
target_include_directories(crosskern_capture_layer PRIVATE ..)
target_compile_definitions(crosskern_capture_layer PRIVATE VK_NO_PROTOTYPES)
target_link_libraries(crosskern_capture_layer PRIVATE crosskern_headers Threads::Threads)
target_link_options(crosskern_capture_layer PRIVATE -static-libstdc++
                    "LINKER:--version-script=${exports},-z,nodelete")
configure_file(layer/manifest.json "${layer_folder}/manifest.json" COPYONLY)

file(GLOB sources CONFIGURE_DEPENDS recorder/*.cpp)
add_library(crosskern_recorder STATIC ${sources})
add_dependencies(crosskern_recorder crosskern_capture_layer)
target_include_directories(crosskern_recorder PUBLIC .. PRIVATE ../api/src)
target_link_libraries(crosskern_recorder PRIVATE crosskern_core crosskern_glslang spirv-cross-glsl)
set_source_files_properties(recorder/launch.cpp PROPERTIES
                            COMPILE_DEFINITIONS CROSSKERN_LAYER_FOLDER="${to_layer}")

if(CROSSKERN_BUILD_TESTS)
  add_subdirectory(tests)
endif()
