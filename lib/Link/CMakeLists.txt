# Startup.c becomes part of the user's program, so none of this build's flags,
# such as a sanitizer's, may reach it. With -fPIC it reaches libc however large
# the program is.
add_custom_command(OUTPUT Startup.inc
  COMMAND "${CMAKE_C_COMPILER}" -c -O1 -fPIC -fno-stack-protector
    -fasynchronous-unwind-tables -Wall -Wextra
    "${CMAKE_CURRENT_SOURCE_DIR}/Startup.c" -o Startup.o
  COMMAND "${CMAKE_COMMAND}" -DINPUT=Startup.o -DOUTPUT=Startup.inc
    -P "${PROJECT_SOURCE_DIR}/cmake/EmbedFile.cmake"
  DEPENDS Startup.c "${PROJECT_SOURCE_DIR}/cmake/EmbedFile.cmake"
  BYPRODUCTS Startup.o
  VERBATIM)

outboard_add_module(Link
  SOURCES
    Archive.cpp
    ArchiveSearch.cpp
    Diagnostics.cpp
    ELFFile.cpp
    FrameIndex.cpp
    FrameRecords.cpp
    Graph.cpp
    GraphBuilder.cpp
    Initializers.cpp
    InputFile.cpp
    Layout.cpp
    LinkerScript.cpp
    ObjectFile.cpp
    OffsetTable.cpp
    ProgramImage.cpp
    Resolution.cpp
    SearchPath.cpp
    SharedLibrary.cpp
    Startup.inc
    StartupObject.cpp
    StubLibrary.cpp
    SymbolTable.cpp
    ThreadLocals.cpp
  USES Support
  LLVM BinaryFormat Demangle JITLink Object)
set_property(SOURCE StartupObject.cpp
  PROPERTY INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}")
