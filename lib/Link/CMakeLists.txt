# Startup.c becomes part of the user's program, so none of this build's flags,
# such as a sanitizer's, may reach it. With -fPIC it reaches libc however large
# the program is.
add_custom_command(OUTPUT Startup.inc
  COMMAND "${CMAKE_C_COMPILER}" -c -O1 -fPIC -fno-stack-protector
    -fasynchronous-unwind-tables -Wall -Wextra
    "${PROJECT_SOURCE_DIR}/lib/Executor/Glibc/Startup.c" -o Startup.o
  COMMAND "${CMAKE_COMMAND}" -DINPUT=Startup.o -DOUTPUT=Startup.inc
    -P "${PROJECT_SOURCE_DIR}/cmake/EmbedFile.cmake"
  DEPENDS ../Executor/Glibc/Startup.c "${PROJECT_SOURCE_DIR}/cmake/EmbedFile.cmake"
  BYPRODUCTS Startup.o
  VERBATIM)

outboard_add_module(Link
  SOURCES
    Image/Layout.cpp
    Image/ProgramImage.cpp
    Image/StubLibrary.cpp
    Input/Archive.cpp
    Input/ELFFile.cpp
    Input/InputFile.cpp
    Input/LinkerScript.cpp
    Input/ObjectFile.cpp
    Input/SearchPath.cpp
    Input/SharedLibrary.cpp
    Passes/EHFrameSection.cpp
    Passes/Graph.cpp
    Passes/GraphBuilder.cpp
    Passes/Initializers.cpp
    Passes/OffsetTable.cpp
    Passes/ThreadLocals.cpp
    Passes/UnwindIndex.cpp
    Resolve/ArchiveSearch.cpp
    Resolve/Diagnostics.cpp
    Resolve/Resolution.cpp
    Resolve/StartupObject.cpp
    Resolve/SymbolTable.cpp
    Startup.inc
  USES System
  LLVM BinaryFormat Demangle JITLink Object)
set_property(SOURCE Resolve/StartupObject.cpp
  PROPERTY INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}")
