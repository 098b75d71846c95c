outboard_add_module(Link/Image
  SOURCES
    DebugSections.cpp
    DirectImports.cpp
    Layout.cpp
    ObjectMerger.cpp
    PlainRelocations.cpp
    ProgramImage.cpp
    StubLibrary.cpp
  USES Link/Passes Link/Resolve System
  LLVM Object)
