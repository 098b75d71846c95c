outboard_add_module(Executor/JIT
  SOURCES
    Arena.cpp
    CallInterface.cpp
    Calls.cpp
    Debugging.cpp
    DynamicCalls.cpp
    DynamicThunk.cpp
    ExitHandlers.cpp
    Libraries.cpp
    LibraryBindings.cpp
    MappedBuffers.cpp
    Quiescence.cpp
    StandardStreams.cpp
    ThreadLocals.cpp
    Thunks.cpp
    UnwindTables.cpp
    Zone.cpp
  USES Executor/Glibc
  LLVM OrcTargetProcess TargetParser)
target_link_libraries(OutboardExecutorJITModule PUBLIC "${OUTBOARD_FFI_LIBRARY}")
