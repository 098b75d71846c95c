outboard_add_module(Link/Input
  SOURCES
    Archive.cpp
    ELFFile.cpp
    InputFile.cpp
    LinkerScript.cpp
    ObjectFile.cpp
    SearchPath.cpp
    SharedLibrary.cpp
    Undefined.cpp
  USES Link/Target System
  LLVM BinaryFormat)
