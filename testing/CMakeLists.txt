add_library(crosskern_gtest INTERFACE)
add_library(crosskern::gtest ALIAS crosskern_gtest)
target_include_directories(crosskern_gtest INTERFACE
                           "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_link_libraries(crosskern_gtest INTERFACE crosskern)
