outboard_add_module(Link/Passes
  SOURCES
    EHFrameSection.cpp
    Graph.cpp
    GraphBuilder.cpp
    Initializers.cpp
    OffsetTable.cpp
    Passes.cpp
    RangeThunks.cpp
    ThreadLocals.cpp
    UnwindIndex.cpp
  USES Link/Input
  LLVM Object)
