outboard_add_module(Symbolize
  SOURCES Symbolizer.cpp
  USES Support
  LLVM DebugInfoDWARF Object Demangle)
