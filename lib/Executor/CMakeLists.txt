outboard_add_module(Executor
  SOURCES
    Glibc/DeferredLibraries.cpp
    Glibc/LoadedLibrary.cpp
    Glibc/Overrides.cpp
    Glibc/ThreadAlignment.cpp
    JIT/Arena.cpp
    JIT/Debugging.cpp
    JIT/ExitHandlers.cpp
    JIT/MemoryAccess.cpp
    JIT/PlainCalls.cpp
    JIT/SharedBuffers.cpp
    JIT/ThreadLocals.cpp
    JIT/Thunks.cpp
    JIT/UnwindTables.cpp
    Program/ProgramLoader.cpp
    Server/CrashCapture.cpp
    Server/ExecutorSession.cpp
    Server/Standalone.cpp
    Server/StockServices.cpp
  USES Channel
  LLVM OrcTargetProcess)

# Probing the room that a thread steps over would bring all of it into memory.
set_source_files_properties(JIT/ThreadLocals.cpp PROPERTIES
  COMPILE_OPTIONS -fno-stack-clash-protection)
