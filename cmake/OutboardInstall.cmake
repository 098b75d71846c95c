# What `cmake --install` and `cpack` deliver. No installed file holds the
# prefix, so the tree may be moved.

include(CMakePackageConfigHelpers)

set(staging "${PROJECT_BINARY_DIR}/package")
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/Outboard")

install(TARGETS ${OUTBOARD_CONTROLLER_TARGET} ${OUTBOARD_EXECUTOR_TARGET}
  RUNTIME DESTINATION libexec/outboard)
file(CREATE_LINK ../libexec/outboard/controller "${staging}/outboard" SYMBOLIC)
file(CREATE_LINK ../libexec/outboard/executor "${staging}/outboard-executor"
  SYMBOLIC)
install(FILES "${staging}/outboard" "${staging}/outboard-executor"
  DESTINATION bin)

install(TARGETS OutboardController OutboardExecutor EXPORT OutboardExports)
if(OUTBOARD_HAS_CLANG)
  install(TARGETS OutboardClang EXPORT OutboardExports)
endif()
if(OUTBOARD_HAS_REPL)
  install(TARGETS ${OUTBOARD_REPL_TARGET} RUNTIME DESTINATION libexec/outboard)
  file(CREATE_LINK ../libexec/outboard/repl "${staging}/outboard-repl" SYMBOLIC)
  install(FILES "${staging}/outboard-repl" DESTINATION bin)
endif()
install(TARGETS OutboardC EXPORT OutboardCExports)
install(DIRECTORY include/outboard include/outboard-c TYPE INCLUDE)

file(RELATIVE_PATH includedir_from_libdir
  "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(lib/C/outboard.pc.in "${staging}/outboard.pc" @ONLY)
install(FILES "${staging}/outboard.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

install(EXPORT OutboardCExports NAMESPACE Outboard:: DESTINATION "${package_dir}")
install(EXPORT OutboardExports NAMESPACE Outboard:: DESTINATION "${package_dir}")
configure_package_config_file(cmake/OutboardConfig.cmake.in
  "${staging}/OutboardConfig.cmake" INSTALL_DESTINATION "${package_dir}")
# Whatever is public stays, so any later release will do.
write_basic_package_version_file("${staging}/OutboardConfigVersion.cmake"
  COMPATIBILITY AnyNewerVersion)
install(FILES
  "${staging}/OutboardConfig.cmake" "${staging}/OutboardConfigVersion.cmake"
  cmake/OutboardEmbedding.cmake tools/executor/Exports.list
  DESTINATION "${package_dir}")

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME outboard)
set(CPACK_PACKAGE_CONTACT "The Outboard project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "The outboard command, its executor, and the libraries, headers and CMake
package for embedding it in a JIT that is built on LLVM's ORC.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What dpkg-shlibdeps can't see: the headers that ours include, the libraries
# that every program is linked against, and those opened on first use.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
  "llvm-${LLVM_VERSION_MAJOR}-dev, libffi-dev, g++, libssl3")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, gdb, linux-perf, slurm-client")
include(CPack)
