outboard_add_module(Executor
  SOURCES
    Arena.cpp
    CrashCapture.cpp
    MemoryAccess.cpp
    PlainCalls.cpp
    Server.cpp
    SharedBuffers.cpp
    Standalone.cpp
    StockServices.cpp
    Thunks.cpp
  USES Channel
  LLVM OrcTargetProcess)
