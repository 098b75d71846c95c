set(library -shared -nostartfiles -s -Wl,-z,now -Wl,-z,noseparate-code)
outboard_embed(Allocator "${CMAKE_CURRENT_SOURCE_DIR}/Allocator.c" ${library} -fno-builtin)
outboard_embed(StaticTLS "${CMAKE_CURRENT_SOURCE_DIR}/StaticTLS.c" ${library} -lstdc++)

outboard_add_module(Executor/Glibc
  SOURCES
    Allocator.inc
    DefaultLibraries.cpp
    DeferredLibraries.cpp
    DynamicLoader.cpp
    Exceptions.cpp
    Exit.cpp
    LoadedLibrary.cpp
    Notifications.cpp
    Overrides.cpp
    Relaunch.cpp
    Shim.cpp
    SignalHandlers.cpp
    StaticTLS.inc
    ThreadGroup.cpp
    Unwinder.cpp
  USES Executor/Arch Protocol System)
target_include_directories(OutboardExecutorGlibcObjects PRIVATE
  "${CMAKE_CURRENT_BINARY_DIR}")

# Probing the area that a thread steps over would bring all of it into memory.
set_source_files_properties(ThreadGroup.cpp PROPERTIES
  COMPILE_OPTIONS -fno-stack-clash-protection)

# These are for the executor program alone, and not for an embedder's own.
add_library(OutboardInterposers OBJECT
  FrameRegistration.cpp SignalInterposers.cpp)
target_link_libraries(OutboardInterposers PRIVATE OutboardExecutorGlibcModule)
