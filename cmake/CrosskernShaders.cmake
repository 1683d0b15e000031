# crosskern_add_shaders(TARGET FILES a.comp... [NAMESPACE shaders] [DEFINES NAME[=VALUE]...]
#                       [INCLUDE_DIRS DIR...] [PREAMBLE FILE] [OPTIMIZE])
#
# Compiles each GLSL file at build time. TARGET can then include "NAMESPACE/a.hpp" and call
# NAMESPACE::a() for the crosskern::Shader. A change to the file or its includes rebuilds it.
cmake_policy(PUSH)
cmake_policy(VERSION 3.25)

function(crosskern_add_shaders target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "OPTIMIZE" "NAMESPACE;PREAMBLE" "FILES;DEFINES;INCLUDE_DIRS")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_FILES)
    message(FATAL_ERROR "crosskern_add_shaders takes a target, and then FILES and its options")
  endif()
  if(NOT arg_NAMESPACE)
    set(arg_NAMESPACE shaders)
  endif()
  list(TRANSFORM arg_DEFINES PREPEND -D OUTPUT_VARIABLE flags)
  foreach(folder IN LISTS arg_INCLUDE_DIRS)
    cmake_path(ABSOLUTE_PATH folder)
    list(APPEND flags "-I${folder}")
  endforeach()
  if(arg_PREAMBLE)
    cmake_path(ABSOLUTE_PATH arg_PREAMBLE)
    list(APPEND flags "--preamble=${arg_PREAMBLE}")
  endif()
  if(arg_OPTIMIZE)
    list(APPEND flags -O)
  endif()

  set(root "${CMAKE_CURRENT_BINARY_DIR}/${target}_shaders")
  string(REPLACE "::" "/" folder "${arg_NAMESPACE}")
  foreach(file IN LISTS arg_FILES)
    cmake_path(ABSOLUTE_PATH file)
    cmake_path(GET file STEM LAST_ONLY stem)
    string(MAKE_C_IDENTIFIER "${stem}" name)
    set(header "${root}/${folder}/${name}.hpp")
    add_custom_command(
      OUTPUT "${header}"
      COMMAND crosskern::embed "${file}" "${header}" "${arg_NAMESPACE}" "${name}"
              "${CMAKE_SOURCE_DIR}" ${flags}
      DEPENDS "${file}" crosskern::embed
      DEPFILE "${header}.d"
      COMMENT "Compiling ${stem}" VERBATIM)
    target_sources(${target} PRIVATE "${header}")
  endforeach()
  target_include_directories(${target} SYSTEM PRIVATE "${root}")
endfunction()

cmake_policy(POP)
