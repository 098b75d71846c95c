outboard_add_module(Executor/Glibc
  SOURCES
    DeferredLibraries.cpp
    DynamicLoader.cpp
    Exit.cpp
    LoadedLibrary.cpp
    Overrides.cpp
    SignalHandlers.cpp
    ThreadAlignment.cpp
    ThreadGroup.cpp
    Unwinder.cpp
  USES Executor/Arch Protocol System)

# Probing the area that a thread steps over would bring all of it into memory.
set_source_files_properties(ThreadGroup.cpp PROPERTIES
  COMPILE_OPTIONS -fno-stack-clash-protection)

# These are for the executor program alone, and not for an embedder's own.
add_library(OutboardInterposers OBJECT
  AllocationForwarders.cpp SignalInterposers.cpp)
target_link_libraries(OutboardInterposers PRIVATE OutboardExecutorGlibcModule)
