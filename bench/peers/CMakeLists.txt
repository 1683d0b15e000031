# The raw loops link the loaders, as a hand-written program does. The library itself never does.
find_package(nlohmann_json CONFIG REQUIRED)
find_package(Vulkan)
find_package(OpenGL COMPONENTS OpenGL EGL)
if(NOT TARGET Vulkan::Vulkan OR NOT TARGET OpenGL::EGL)
  message(STATUS "crosskern-peers needs the development files of Vulkan, OpenGL and EGL")
  return()
endif()

add_executable(crosskern-peers raw_gl.cpp raw_vulkan.cpp server.cpp subjects.cpp transfers.cpp)
target_link_libraries(crosskern-peers PRIVATE crosskern_examples crosskern_workloads
                      nlohmann_json::nlohmann_json Vulkan::Vulkan OpenGL::OpenGL OpenGL::EGL)

find_package(Python3 COMPONENTS Interpreter)
if(CROSSKERN_BUILD_TESTS AND Python3_FOUND)
  add_test(NAME peers COMMAND "${PROJECT_SOURCE_DIR}/scripts/software-gpu" "${Python3_EXECUTABLE}" -B
           "${CMAKE_CURRENT_SOURCE_DIR}/measure.py" $<TARGET_FILE:crosskern-peers>
           "${CMAKE_CURRENT_BINARY_DIR}/ratios" --small --only "^(luminance|ssdo|replay|roundtrip)")
endif()
