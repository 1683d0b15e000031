find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_library(CROSSKERN_STB stb REQUIRED)

# Include as "examples/photo/photo.hpp" and "examples/resnet/network.hpp".
add_library(crosskern_examples STATIC photo/photo.cpp resnet/network.cpp resnet/safetensors.cpp)
target_include_directories(crosskern_examples PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(crosskern_examples PUBLIC crosskern_kernels_core
                      PRIVATE nlohmann_json::nlohmann_json "${CROSSKERN_STB}")

add_executable(crosskern-resnet resnet/main.cpp)
target_link_libraries(crosskern-resnet PRIVATE crosskern_examples CLI11::CLI11)
target_compile_options(crosskern-resnet PRIVATE -O0)  # It only parses options and prints.

if(CROSSKERN_BUILD_TESTS)
  crosskern_add_test(resnet_test SOURCES resnet/tests/resnet_test.cpp LIBRARIES crosskern_examples)
  # A whole network takes the reference minutes.
  set_tests_properties(resnet_test PROPERTIES ENVIRONMENT_MODIFICATION CROSSKERN_REQUIRE=set:vulkan,gl)
endif()

find_package(glfw3 QUIET)
find_package(glm QUIET)
if(glfw3_FOUND AND glm_FOUND AND NOT SKBUILD)
  add_subdirectory(particles)
  if(CROSSKERN_BUILD_TESTS AND CROSSKERN_XVFB_RUN)
    find_package(X11 REQUIRED)
    crosskern_add_test(particles_test AS_USER SOURCES particles/tests/particles_test.cpp
                       LIBRARIES particles X11::X11 LAUNCHER "${CROSSKERN_XVFB_RUN}" -a -s "-screen 0 640x640x24")
    set_property(TEST particles_test APPEND PROPERTY ENVIRONMENT CROSSKERN_MESA=system)
  endif()
else()
  message(STATUS "Leaving out the particles example, which needs GLFW and glm")
endif()
