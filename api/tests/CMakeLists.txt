file(GLOB sources CONFIGURE_DEPENDS *.cpp)
crosskern_add_test(api_test SOURCES ${sources} LIBRARIES crosskern_glslang crosskern_glad)
target_include_directories(api_test PRIVATE ../src "${PROJECT_SOURCE_DIR}")
target_precompile_headers(api_test PRIVATE helpers.hpp)

# These watch the whole process, so each has its own.
crosskern_add_test(steady_test SOURCES process/steady_test.cpp)
# Filling the heap would make pages resident that nothing uses.
set_property(TEST steady_test PROPERTY ENVIRONMENT_MODIFICATION MALLOC_PERTURB_=unset:)

find_package(OpenGL COMPONENTS OpenGL EGL GLX)
find_package(Vulkan REQUIRED)
crosskern_add_test(adopt_test AS_USER SOURCES process/adopt_gl_test.cpp process/adopt_vulkan_test.cpp
                   LIBRARIES crosskern OpenGL::OpenGL OpenGL::EGL Vulkan::Vulkan)
find_package(X11)
find_program(CROSSKERN_XVFB_RUN xvfb-run)
if(OpenGL_GLX_FOUND AND X11_FOUND AND CROSSKERN_XVFB_RUN)
  crosskern_add_test(host_context_test SOURCES process/host_context_test.cpp
                     LIBRARIES OpenGL::OpenGL OpenGL::EGL OpenGL::GLX X11::X11
                     LAUNCHER "${CROSSKERN_XVFB_RUN}" -a)
  set_property(TEST host_context_test APPEND PROPERTY ENVIRONMENT CROSSKERN_MESA=system)
else()
  message(STATUS "Leaving out host_context_test, which needs GLX and xvfb-run")
endif()

# docs/development.md says how to run it.
add_library(shader_fuzzer OBJECT fuzz/shader_fuzzer.cpp)
target_include_directories(shader_fuzzer PRIVATE ../src "${PROJECT_SOURCE_DIR}")
target_link_libraries(shader_fuzzer PUBLIC crosskern_support crosskern_glslang)
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(crosskern-fuzz-shaders)
  target_link_libraries(crosskern-fuzz-shaders PRIVATE shader_fuzzer -fsanitize=fuzzer)
endif()
