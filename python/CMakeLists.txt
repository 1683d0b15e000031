find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(crosskern_python NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(crosskern_python PRIVATE crosskern_kernels_core crosskern_glslang ${CMAKE_DL_LIBS})
target_include_directories(crosskern_python PRIVATE ../api/src)
# Another module may hold another glslang or SPIRV-Cross.
target_link_options(crosskern_python PRIVATE "LINKER:--exclude-libs,ALL")
set(package "${PROJECT_BINARY_DIR}/python/crosskern")
set_target_properties(crosskern_python PROPERTIES OUTPUT_NAME _core
                      LIBRARY_OUTPUT_DIRECTORY "${package}")

if(SKBUILD)  # The package is laid out like a prefix, in which the tool finds its layer.
  include(GNUInstallDirs)
  set(libraries "crosskern/${CMAKE_INSTALL_LIBDIR}")
  set_target_properties(crosskern_python PROPERTIES INSTALL_RPATH "$ORIGIN/${CMAKE_INSTALL_LIBDIR}/crosskern")
  set_target_properties(crosskern_cli PROPERTIES INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}/crosskern")
  install(TARGETS crosskern_python LIBRARY DESTINATION crosskern)
  install(TARGETS crosskern_cli RUNTIME DESTINATION crosskern/bin)
  install(TARGETS crosskern_capture_layer LIBRARY DESTINATION "${libraries}/crosskern-capture")
  install(FILES ../capture_layer/layer/manifest.json DESTINATION "${libraries}/crosskern-capture")
  install(FILES ${CROSSKERN_PRIVATE_LIBS} DESTINATION "${libraries}/crosskern")
  return()
endif()

# With these links, build/python is a package that can be imported.
file(MAKE_DIRECTORY "${package}")
file(GLOB modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/crosskern" crosskern/*.py*)
foreach(module IN LISTS modules)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/crosskern/${module}" "${package}/${module}" SYMBOLIC)
endforeach()
if(CROSSKERN_BUILD_TESTS)
  add_test(NAME python COMMAND "${PROJECT_SOURCE_DIR}/scripts/software-gpu" "${Python_EXECUTABLE}"
           -B -m pytest -q -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}/tests")
  set_tests_properties(python PROPERTIES TIMEOUT 900 ENVIRONMENT
    "PYTHONPATH=${PROJECT_BINARY_DIR}/python;CROSSKERN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache")
endif()
