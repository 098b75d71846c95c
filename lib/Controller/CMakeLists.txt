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

# These bring in ORC and its static constructors, which the command line does without.
set_source_files_properties(MemoryManager.cpp RemoteExecutor.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON)
