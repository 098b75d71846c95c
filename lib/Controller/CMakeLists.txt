outboard_add_module(Controller
  SOURCES
    DirectMemory.cpp
    ExecutorHandle.cpp
    Lifecycle.cpp
    LoadedObjects.cpp
    MemoryAccess.cpp
    MemoryManager.cpp
    RangeAllocator.cpp
    RemoteExecutor.cpp
    Session.cpp
    Verdict.cpp
  USES Channel Symbolize
  LLVM OrcJIT JITLink)
