# These headers come with the library. Whoever includes one links GoogleTest or google-benchmark.
target_include_directories(crosskern INTERFACE
                           "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
