outboard_add_module(Support
  SOURCES Error.cpp
  LLVM Support)
