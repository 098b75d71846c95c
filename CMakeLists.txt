cmake_minimum_required(VERSION 3.25)
project(Outboard VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Runs JIT-linked code in a separate executor process")

option(OUTBOARD_BUILD_TESTS "Build the tests, examples and benchmarks"
  ${PROJECT_IS_TOP_LEVEL})
option(OUTBOARD_INSTALL "Install Outboard with this build" ${PROJECT_IS_TOP_LEVEL})
option(OUTBOARD_WERROR "Treat compiler warnings as errors" OFF)
option(OUTBOARD_ASSERTIONS "Turn assert() on, and abort if an llvm::Error is dropped" OFF)
set(OUTBOARD_SANITIZE "" CACHE STRING
  "A value for -fsanitize=, such as address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(OutboardArchitecture)
include(OutboardFindLLVM)
include(OutboardFindClang)
include(OutboardTargets)
# Statically, since the executor brings only libc into a program's process.
find_library(OUTBOARD_FFI_LIBRARY NAMES libffi_pic.a libffi.a ffi REQUIRED)
if(OUTBOARD_ASSERTIONS)
  include(OutboardAssertions)
endif()

add_subdirectory(lib)
add_subdirectory(tools)
include(OutboardLibraries)
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(bindings/python)
endif()
if(OUTBOARD_INSTALL)
  include(OutboardInstall)
endif()

if(OUTBOARD_BUILD_TESTS)
  include(OutboardTests)
endif()
