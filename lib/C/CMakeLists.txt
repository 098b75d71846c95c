list(TRANSFORM OUTBOARD_BACKENDS REPLACE "(.+)" "OUTBOARD_BACKEND(\\1)\n" OUTPUT_VARIABLE lines)
string(JOIN "" lines ${lines})
file(CONFIGURE OUTPUT Backends.def CONTENT "${lines}")
list(TRANSFORM OUTBOARD_BACKENDS REPLACE "(.+)" "\\1AsmParser;\\1CodeGen" OUTPUT_VARIABLE backends)

outboard_add_module(C
  SOURCES
    ArchiveGenerator.cpp
    Checkpoints.cpp
    Code.cpp
    Errors.cpp
    Executor.cpp
    Functions.cpp
    Interrupter.cpp
    Lifetime.cpp
    Memory.cpp
    Modules.cpp
    Options.cpp
    Signature.cpp
  USES LaunchForOrc Link/Resolve
  LLVM IRReader Passes ${backends})
target_include_directories(OutboardCObjects PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")

include(GNUInstallDirs)
file(RELATIVE_PATH installed_executor "${CMAKE_INSTALL_FULL_LIBDIR}"
  "${CMAKE_INSTALL_PREFIX}/libexec/outboard/executor")
target_compile_definitions(OutboardCObjects PRIVATE
  OUTBOARD_VERSION="${PROJECT_VERSION}"
  OUTBOARD_INSTALLED_EXECUTOR="${installed_executor}")

add_library(OutboardC SHARED $<TARGET_OBJECTS:OutboardCObjects>)
add_library(Outboard::C ALIAS OutboardC)
set_target_properties(OutboardC PROPERTIES
  OUTPUT_NAME outboard EXPORT_NAME C VERSION ${PROJECT_VERSION} SOVERSION 0
  LIBRARY_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/lib>"
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/Exports.map")
target_include_directories(OutboardC INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_link_libraries(OutboardC PRIVATE OutboardCModule)
# It is never unloaded, since a thread may still be cleaning up after a session.
target_link_options(OutboardC PRIVATE LINKER:-z,nodelete
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/Exports.map")
# A Python distribution may have loaded an older libstdc++ of its own.
if(NOT OUTBOARD_SANITIZE)
  target_link_options(OutboardC PRIVATE -static-libstdc++ LINKER:-z,defs
    # LLVM's archives bring debug information that an older valgrind can't read.
    $<$<CONFIG:Release>:LINKER:--strip-debug>)
endif()

add_dependencies(OutboardC ${OUTBOARD_EXECUTOR_TARGET})
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
file(CREATE_LINK ../bin/executor "${PROJECT_BINARY_DIR}/lib/outboard-executor" SYMBOLIC)
