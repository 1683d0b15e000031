# crosskern_embed_files(TARGET NAME NAMESPACE::FUNCTION BASE DIR FILES ...)
#
# Adds a source to TARGET that defines
#   const std::map<std::string, std::string>& NAMESPACE::FUNCTION();
# which holds each file's bytes under its path relative to DIR. Declare the function yourself.
if(CMAKE_SCRIPT_MODE_FILE)
  string(REGEX MATCH "^(.*)::([^:]+)$" _ "${NAME}")
  set(text "#include <map>\n#include <string>\nnamespace ${CMAKE_MATCH_1} {\n")
  string(APPEND text "const std::map<std::string, std::string>& ${CMAKE_MATCH_2}() {\n"
         "static const std::map<std::string, std::string> files = [] {\n"
         "struct File { const char* name; const char* bytes; std::size_t size; };\n"
         "static const File table[] = {\n")
  foreach(file IN LISTS FILES)
    file(RELATIVE_PATH key "${BASE}" "${file}")
    file(SIZE "${file}" size)
    file(READ "${file}" hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
    string(APPEND text "{\"${key}\", \"${escaped}\", ${size}},\n")
  endforeach()
  string(APPEND text "};\nstd::map<std::string, std::string> all;\n"
         "for (const File& f : table) all[f.name].assign(f.bytes, f.size);\n"
         "return all; }();\nreturn files;\n}\n}\n")
  file(WRITE "${OUTPUT}" "${text}")
  return()
endif()

function(crosskern_embed_files target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAME;BASE" "FILES")
  string(MAKE_C_IDENTIFIER "${arg_NAME}" stem)
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${stem}.cpp")
  list(TRANSFORM arg_FILES PREPEND "${arg_BASE}/" REGEX "^[^/]")
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-DNAME=${arg_NAME}" "-DBASE=${arg_BASE}" "-DFILES=${arg_FILES}"
            "-DOUTPUT=${output}" -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    DEPENDS ${arg_FILES} "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    COMMENT "Embedding ${arg_NAME}" VERBATIM)
  target_sources(${target} PRIVATE "${output}")
endfunction()
