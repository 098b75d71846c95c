outboard_add_module(Process
  SOURCES
    ChildProcess.cpp
    Handoff.cpp
    Keeper.cpp
    KeptFamily.cpp
    KeptProcess.cpp
    LocalSupervisor.cpp
    PipedOutput.cpp
    ProcessTree.cpp
    Spawn.cpp
  USES Protocol System)
