file(GLOB sources CONFIGURE_DEPENDS *.cpp)
crosskern_add_test(api_test SOURCES ${sources} LIBRARIES crosskern_glslang)
target_include_directories(api_test PRIVATE ../src "${PROJECT_SOURCE_DIR}")
target_precompile_headers(api_test PRIVATE helpers.hpp)
