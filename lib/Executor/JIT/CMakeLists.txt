outboard_add_module(Executor/JIT
  SOURCES
    Arena.cpp
    Calls.cpp
    Debugging.cpp
    ExitHandlers.cpp
    Libraries.cpp
    LibraryBindings.cpp
    Quiescence.cpp
    SharedBuffers.cpp
    ThreadLocals.cpp
    Thunks.cpp
    UnwindTables.cpp
    Zone.cpp
  USES Executor/Glibc
  LLVM OrcTargetProcess)
