# Linked only where the compiler flags ask for libFuzzer's instrumentation: see docs/development.md.
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(crosskern-fuzz-readers readers.cpp)
  target_link_options(crosskern-fuzz-readers PRIVATE -fsanitize=fuzzer)
else()
  add_library(crosskern-fuzz-readers OBJECT readers.cpp)
endif()
target_link_libraries(crosskern-fuzz-readers PRIVATE crosskern_bench)
