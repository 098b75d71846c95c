outboard_add_module(Controller
  SOURCES
    CallbackThread.cpp
    Checkpoints.cpp
    DirectMemory.cpp
    Escalation.cpp
    ExecutorHandle.cpp
    ExecutorProcess.cpp
    ExecutorStatus.cpp
    Lineage.cpp
    LoadedObjects.cpp
    ProcessFamily.cpp
    ProcessMonitor.cpp
    RemoteLibraries.cpp
    Resources.cpp
    Session.cpp
    SessionState.cpp
    StagingArea.cpp
    Verdict.cpp
  USES Channel Process Symbolize
  LLVM OrcShared)
