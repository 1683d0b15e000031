# These headers come with the library. Whoever includes one links GoogleTest or google-benchmark.
foreach(library crosskern crosskern_core)
  target_include_directories(${library} INTERFACE
                             "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
endforeach()
