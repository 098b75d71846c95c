outboard_add_module(Executor
  SOURCES
    Arena.cpp
    CrashCapture.cpp
    MemoryAccess.cpp
    Server.cpp
    Standalone.cpp
    StockServices.cpp
  USES Channel
  LLVM OrcTargetProcess)
