cmake_minimum_required(VERSION 3.25)
project(particles LANGUAGES CXX)

if(NOT TARGET crosskern::crosskern)
  find_package(crosskern REQUIRED)
endif()
find_package(glfw3 REQUIRED)
find_package(glm REQUIRED)
find_package(OpenGL REQUIRED COMPONENTS OpenGL)
find_package(Vulkan REQUIRED COMPONENTS glslangValidator)

add_library(particles STATIC gl_renderer.cpp simulation.cpp vulkan_renderer.cpp vulkan_setup.cpp window.cpp)
target_link_libraries(particles PUBLIC crosskern::crosskern glfw glm::glm OpenGL::OpenGL Vulkan::Vulkan)
target_include_directories(particles SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
crosskern_add_shaders(particles FILES move.comp)

foreach(stage vert frag)
  set(shader "${CMAKE_CURRENT_SOURCE_DIR}/point.${stage}")
  file(READ "${shader}" ${stage})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${shader}")
  add_custom_command(OUTPUT point.${stage}.inc DEPENDS "${shader}" VERBATIM
                     COMMAND Vulkan::glslangValidator --quiet -V -x -o point.${stage}.inc "${shader}")
  target_sources(particles PRIVATE point.${stage}.inc)
endforeach()
configure_file(point_shaders.hpp.in point_shaders.hpp @ONLY)

add_executable(crosskern-particles main.cpp)
target_link_libraries(crosskern-particles PRIVATE particles)
