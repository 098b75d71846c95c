outboard_add_module(JIT
  SOURCES
    Call.cpp
    SharedBuffer.cpp
  USES Controller)
