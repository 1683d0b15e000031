# This folder also builds alone, against an installed crosskern.
cmake_minimum_required(VERSION 3.25)
project(crosskern_pipeline LANGUAGES CXX)

if(NOT TARGET crosskern::crosskern)
  find_package(crosskern REQUIRED)
endif()

add_executable(pipeline pipeline.cpp)
target_link_libraries(pipeline PRIVATE crosskern::crosskern)
