outboard_add_module(Executor
  SOURCES
    Arena.cpp
    CrashCapture.cpp
    Debugging.cpp
    FrameReader.cpp
    HeldLibraries.cpp
    Initializers.cpp
    LoadedLibrary.cpp
    MemoryAccess.cpp
    Overrides.cpp
    PlainCalls.cpp
    ProgramLoader.cpp
    Server.cpp
    SharedBuffers.cpp
    Standalone.cpp
    StockServices.cpp
    ThreadLocals.cpp
    Thunks.cpp
    UnwindTable.cpp
  USES Channel
  LLVM OrcTargetProcess)

# Probing the room that a thread steps over would bring all of it into memory.
set_source_files_properties(ThreadLocals.cpp PROPERTIES
  COMPILE_OPTIONS -fno-stack-clash-protection)
