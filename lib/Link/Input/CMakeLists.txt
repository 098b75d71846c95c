outboard_add_module(Link/Input
  SOURCES
    Archive.cpp
    ELFFile.cpp
    InputFile.cpp
    LinkerScript.cpp
    ObjectFile.cpp
    SearchPath.cpp
    SharedLibrary.cpp
  USES Link/Target
  LLVM BinaryFormat)
