outboard_add_module(Link/Image
  SOURCES
    Layout.cpp
    ProgramImage.cpp
    StubLibrary.cpp
  USES Link/Passes Link/Resolve System)
