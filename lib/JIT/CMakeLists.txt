outboard_add_module(JIT
  SOURCES
    Call.cpp
    Initializers.cpp
    LLJIT.cpp
    LazyCalls.cpp
    LinkingLayer.cpp
    ObjectHandle.cpp
    ObjectLink.cpp
    Runtime.cpp
    SharedBuffer.cpp
  USES Controller Link)
