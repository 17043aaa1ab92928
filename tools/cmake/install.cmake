# What `cmake --install` puts under a prefix. Each file finds the others by a relative path, so the prefix can move.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Tengra)
set(generated ${PROJECT_BINARY_DIR}/package)

# An LLVM outside the system's folders is found where it was when building.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(TARGET tengra_cli APPEND PROPERTY INSTALL_RPATH $ORIGIN/${bin_to_lib})
set_property(TARGET tengra PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS tengra tengra_static tengra_runtime tengra_runtime_static tengra_cli EXPORT TengraTargets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY runtime/include/ engine/include/ TYPE INCLUDE)

install(EXPORT TengraTargets NAMESPACE Tengra:: DESTINATION ${package_folder})
# A project for another architecture can still use the command, and so tengra_add_model().
write_basic_package_version_file(${generated}/TengraConfigVersion.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES tools/cmake/TengraConfig.cmake tools/cmake/add_model.cmake ${generated}/TengraConfigVersion.cmake
        DESTINATION ${package_folder})

install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/tengra)

function(tengra_install_pkg_config library description)
  file(RELATIVE_PATH to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
  string(REGEX REPLACE "/$" "" to_prefix ${to_prefix})
  file(RELATIVE_PATH libdir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
  file(RELATIVE_PATH includedir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  get_target_property(needed ${library}_static LINK_LIBRARIES)
  list(TRANSFORM needed REPLACE "^(/.*)/lib([^/]+)\\.(so|a)$" "-L\\1 -l\\2")
  list(TRANSFORM needed PREPEND -l REGEX "^[^-/]")
  list(JOIN needed " " needed)
  configure_file(tools/cmake/library.pc.in ${generated}/${library}.pc @ONLY)
  install(FILES ${generated}/${library}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

tengra_install_pkg_config(tengra "A tensor compiler")
tengra_install_pkg_config(tengra_runtime "Runs the models that Tengra has compiled, with no LLVM")
