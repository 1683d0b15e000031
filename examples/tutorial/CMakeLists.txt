# This folder also builds alone, against an installed crosskern.
cmake_minimum_required(VERSION 3.25)
project(crosskern_tutorial LANGUAGES CXX)

if(NOT TARGET crosskern::crosskern)
  find_package(crosskern REQUIRED)
endif()
find_package(GTest REQUIRED)
find_package(benchmark REQUIRED)

add_executable(saxpy saxpy.cpp)
target_link_libraries(saxpy PRIVATE crosskern::crosskern)
crosskern_add_shaders(saxpy FILES saxpy.comp)

add_executable(saxpy_test saxpy_test.cpp)
target_link_libraries(saxpy_test PRIVATE crosskern::crosskern crosskern::kernels GTest::gtest_main)
crosskern_add_shaders(saxpy_test FILES saxpy.comp)

add_executable(saxpy_benchmark saxpy_benchmark.cpp)
target_link_libraries(saxpy_benchmark PRIVATE crosskern::crosskern benchmark::benchmark_main)
crosskern_add_shaders(saxpy_benchmark FILES saxpy.comp)
