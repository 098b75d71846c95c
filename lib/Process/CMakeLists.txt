outboard_add_module(Process
  SOURCES
    ChildProcess.cpp
    Handoff.cpp
    Keeper.cpp
    LocalSupervisor.cpp
    ProcessTree.cpp
    Spawn.cpp
  USES Protocol System)
