# Finds what the library needs. Every difference between the two toolchains lives here.
find_package(Threads REQUIRED)  # Debian's glslang package uses it without looking for it.
find_package(fmt REQUIRED)
find_package(spirv_cross_core CONFIG REQUIRED)
find_package(spirv_cross_glsl CONFIG REQUIRED)
find_path(CROSSKERN_SPIRV_HEADERS spirv/unified1/spirv.hpp REQUIRED)

add_library(crosskern_glslang INTERFACE)
add_library(crosskern_headers INTERFACE)  # Boost.PFR and Vulkan.
target_include_directories(crosskern_glslang SYSTEM INTERFACE "${CROSSKERN_SPIRV_HEADERS}")

if(CROSSKERN_TOOLCHAIN AND NOT CROSSKERN_TOOLCHAIN STREQUAL "base")
  # The prefix's lib folder also holds a C++ runtime, loaders and a Mesa build, which must not
  # replace the user's. So only these libraries go on the run path, through a private folder.
  set(private "${PROJECT_BINARY_DIR}/lib/crosskern")
  file(MAKE_DIRECTORY "${private}")
  foreach(library libglslang.so.16 libglslang-default-resource-limits.so.16 libSPIRV-Tools-opt.so
                  libSPIRV-Tools.so)
    file(REAL_PATH "${CROSSKERN_TOOLCHAIN}/lib/${library}" original)
    file(COPY_FILE "${original}" "${private}/${library}" ONLY_IF_DIFFERENT)
    list(APPEND CROSSKERN_PRIVATE_LIBS "${private}/${library}")
  endforeach()
  target_link_libraries(crosskern_glslang INTERFACE ${CROSSKERN_PRIVATE_LIBS})

  set(headers "${CMAKE_BINARY_DIR}/toolchain-include")
  file(MAKE_DIRECTORY "${headers}")
  foreach(folder boost glslang spirv-tools vulkan vk_video)
    file(CREATE_LINK "${CROSSKERN_TOOLCHAIN}/include/${folder}" "${headers}/${folder}" SYMBOLIC)
  endforeach()
  target_include_directories(crosskern_headers SYSTEM INTERFACE "${headers}")
else()
  find_package(SPIRV-Tools CONFIG REQUIRED)
  find_package(SPIRV-Tools-opt CONFIG REQUIRED)
  find_package(glslang CONFIG REQUIRED)
  target_link_libraries(crosskern_glslang INTERFACE glslang::glslang glslang::SPIRV
                        glslang::glslang-default-resource-limits SPIRV-Tools-opt)
  find_path(CROSSKERN_PFR_HEADERS boost/pfr/core.hpp REQUIRED)
  find_path(CROSSKERN_VULKAN_HEADERS vulkan/vulkan_core.h REQUIRED)
  target_include_directories(crosskern_headers SYSTEM INTERFACE
                             "${CROSSKERN_PFR_HEADERS}" "${CROSSKERN_VULKAN_HEADERS}")
endif()
