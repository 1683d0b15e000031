# cmake --install and cpack. Everything finds its libraries relative to itself.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(libraries crosskern crosskern_kernels)
set(programs crosskern_embed)
if(TARGET crosskern_cli)
  list(APPEND programs crosskern_cli)
  set_target_properties(crosskern_cli PROPERTIES EXPORT_NAME cli)
  set(layer_folder "${CMAKE_INSTALL_LIBDIR}/crosskern-capture")
  install(TARGETS crosskern_capture_layer LIBRARY DESTINATION "${layer_folder}")
  install(FILES capture_layer/layer/manifest.json DESTINATION "${layer_folder}")
endif()
file(RELATIVE_PATH to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(${libraries} PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/crosskern")
set_target_properties(${programs} PROPERTIES
                      INSTALL_RPATH "$ORIGIN/${to_lib};$ORIGIN/${to_lib}/crosskern")
install(TARGETS ${libraries} ${programs} EXPORT crosskernTargets
        INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY api/include/ shaders/include/ testing/include/ TYPE INCLUDE)
install(FILES CHANGELOG.md LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(FILES ${CROSSKERN_PRIVATE_LIBS} DESTINATION "${CMAKE_INSTALL_LIBDIR}/crosskern")

set(config "${CMAKE_INSTALL_LIBDIR}/cmake/crosskern")
install(EXPORT crosskernTargets NAMESPACE crosskern:: DESTINATION "${config}")
configure_package_config_file(cmake/crosskernConfig.cmake.in package/crosskernConfig.cmake
                              INSTALL_DESTINATION "${config}")
# As with CROSSKERN_SOVERSION, each minor version has a binary interface of its own.
write_basic_package_version_file(package/crosskernConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES "${PROJECT_BINARY_DIR}/package/crosskernConfig.cmake"
              "${PROJECT_BINARY_DIR}/package/crosskernConfigVersion.cmake"
              cmake/CrosskernShaders.cmake DESTINATION "${config}")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The crosskern developers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The loaders are opened at run time, so the linker does not know of them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libvulkan1 | libegl1")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "libvulkan1, libegl1, mesa-vulkan-drivers, libgl1-mesa-dri, libboost1.81-dev | libboost-dev (>= 1.81)")
include(CPack)
