add_subdirectory(hdr)
add_subdirectory(kernels)

find_package(nlohmann_json 3.11 REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(PNG 1.6.31 REQUIRED)
find_package(JPEG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(EXIF REQUIRED IMPORTED_TARGET libexif)

# Include as "conformance/...".
file(GLOB_RECURSE sources CONFIGURE_DEPENDS
     accept/*.cpp case/*.cpp generate/*.cpp import/*.cpp judge/*.cpp report/*.cpp session/*.cpp
     shrink/*.cpp suite/*.cpp)
add_library(crosskern_conformance STATIC ${sources})
target_link_libraries(crosskern_conformance
  PUBLIC crosskern_support crosskern_kernel_checks
  PRIVATE crosskern_glslang nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus
          crosskern_hdr PNG::PNG JPEG::JPEG ZLIB::ZLIB PkgConfig::EXIF ${CMAKE_DL_LIBS})

file(GLOB_RECURSE cases CONFIGURE_DEPENDS suite/cases/*)
crosskern_embed_files(crosskern_conformance NAME crosskern::conformance::suite_files
                      BASE "${CMAKE_CURRENT_SOURCE_DIR}/suite/cases" FILES ${cases})

if(CROSSKERN_BUILD_TESTS)
  add_subdirectory(tests)
endif()
