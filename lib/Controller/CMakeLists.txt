outboard_add_module(Controller
  SOURCES
    DirectMemory.cpp
    ExecutorHandle.cpp
    LoadedObjects.cpp
    ProcessMonitor.cpp
    Session.cpp
    Verdict.cpp
  USES Channel Process Symbolize
  LLVM OrcShared)
