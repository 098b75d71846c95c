# OUTBOARD_ARCH is what this build runs on, as its files in lib/Executor/Arch and
# lib/Link/Target are named.

if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set(OUTBOARD_ARCH X86_64)
elseif(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  set(OUTBOARD_ARCH AArch64)
else()
  message(FATAL_ERROR "Outboard supports Linux on x86-64 and AArch64 only")
endif()
