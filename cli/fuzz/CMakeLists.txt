# Linked only where the compiler flags ask for libFuzzer's instrumentation, with Clang 16 or later:
#
#   CXX=clang++-19 cmake -B build-fuzz -DCMAKE_CXX_FLAGS=-fsanitize=fuzzer-no-link,address,undefined
#   cmake --build build-fuzz --target crosskern-fuzz-readers
#   mkdir corpus && CROSSKERN_CACHE_DIR=off build-fuzz/bin/crosskern-fuzz-readers -detect_leaks=0 \
#     -max_total_time=600 corpus conformance/suite/cases cli/tests/scripts cli/tests/stored
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(crosskern-fuzz-readers readers.cpp)
  target_link_options(crosskern-fuzz-readers PRIVATE -fsanitize=fuzzer)
else()
  add_library(crosskern-fuzz-readers OBJECT readers.cpp)
endif()
target_link_libraries(crosskern-fuzz-readers PRIVATE crosskern_bench)
