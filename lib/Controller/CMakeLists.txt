outboard_add_module(Controller
  SOURCES
    CallbackThread.cpp
    DirectMemory.cpp
    Escalation.cpp
    ExecutorHandle.cpp
    ExecutorProcess.cpp
    ExecutorStatus.cpp
    LoadedObjects.cpp
    ProcessMonitor.cpp
    RemoteLibraries.cpp
    Session.cpp
    SessionState.cpp
    Verdict.cpp
  USES Channel Process Symbolize
  LLVM OrcShared)
