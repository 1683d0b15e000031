find_package(CLI11 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp commands/*.cpp report/*.cpp starter/*.cpp)
add_executable(crosskern_cli ${sources})
set_target_properties(crosskern_cli PROPERTIES OUTPUT_NAME crosskern)
target_link_libraries(crosskern_cli PRIVATE crosskern_bench crosskern_recorder
                      CLI11::CLI11 nlohmann_json::nlohmann_json)
target_include_directories(crosskern_cli SYSTEM PRIVATE "${CROSSKERN_SPIRV_HEADERS}")
crosskern_embed_files(crosskern_cli NAME crosskern::cli::page_files
                      BASE "${CMAKE_CURRENT_SOURCE_DIR}/report" FILES page.css page.js
                      viewer.html viewer.js)
# These run once, and take far longer to optimize than to run.
set_source_files_properties(main.cpp commands/devices.cpp commands/inspect.cpp
                            PROPERTIES COMPILE_OPTIONS -O0)

if(CROSSKERN_BUILD_TESTS)
  add_subdirectory(tests)
  add_subdirectory(fuzz)
endif()
