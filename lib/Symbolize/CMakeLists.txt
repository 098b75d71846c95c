outboard_add_module(Symbolize
  SOURCES Symbolizer.cpp ToolFormats.cpp
  USES Protocol
  LLVM DebugInfoDWARF Object Demangle)
