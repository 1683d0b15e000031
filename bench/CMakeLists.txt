add_subdirectory(workloads)
if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/peers/CMakeLists.txt")
  add_subdirectory(peers)
endif()
