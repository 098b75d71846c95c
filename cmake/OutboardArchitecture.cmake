# What the build needs to know of the architecture:
#
#   OUTBOARD_ARCH                     its file in lib/Executor/Arch
#   OUTBOARD_RETURN_ADDRESS_REGISTER  as a .cfi directive spells it

if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set(OUTBOARD_ARCH X86_64)
  set(OUTBOARD_RETURN_ADDRESS_REGISTER rip)
else()
  message(FATAL_ERROR "Outboard supports Linux on x86-64 only")
endif()
