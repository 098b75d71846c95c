# Startup.c becomes part of the user's program, so none of this build's flags,
# such as a sanitizer's, may reach it. With -fPIC it reaches libc however large
# the program is.
set(startup "${PROJECT_SOURCE_DIR}/lib/Executor/Glibc/Startup.c")
add_custom_command(OUTPUT Startup.inc
  COMMAND "${CMAKE_C_COMPILER}" -c -O1 -fPIC -fno-stack-protector
    -fasynchronous-unwind-tables -Wall -Wextra
    -DRETURN_ADDRESS_REGISTER=${OUTBOARD_RETURN_ADDRESS_REGISTER}
    "${startup}" -o Startup.o
  COMMAND "${CMAKE_COMMAND}" -DINPUT=Startup.o -DOUTPUT=Startup.inc
    -P "${PROJECT_SOURCE_DIR}/cmake/EmbedFile.cmake"
  DEPENDS "${startup}" "${PROJECT_SOURCE_DIR}/cmake/EmbedFile.cmake"
  BYPRODUCTS Startup.o
  VERBATIM)

outboard_add_module(Link/Resolve
  SOURCES
    ArchiveSearch.cpp
    Diagnostics.cpp
    Resolution.cpp
    Startup.inc
    StartupObject.cpp
    SymbolTable.cpp
  USES Link/Input)
set_property(SOURCE StartupObject.cpp
  PROPERTY INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}")
