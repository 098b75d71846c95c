outboard_add_module(Symbolize
  SOURCES Symbolizer.cpp ToolFormats.cpp
  USES Support
  LLVM DebugInfoDWARF Object Demangle)
