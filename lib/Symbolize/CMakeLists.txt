outboard_add_module(Symbolize
  SOURCES
    Names.cpp
    ObjectSymbols.cpp
    Symbolizer.cpp
    ToolFormats.cpp
  USES Protocol System
  LLVM DebugInfoDWARF Object Demangle)
