outboard_embed(Startup "${PROJECT_SOURCE_DIR}/lib/Executor/Glibc/Startup.c"
  -c -foptimize-sibling-calls -DRETURN_ADDRESS_REGISTER=${OUTBOARD_RETURN_ADDRESS_REGISTER})

outboard_add_module(Link/Resolve
  SOURCES
    ArchiveSearch.cpp
    CodeGenerator.cpp
    Dependencies.cpp
    Diagnostics.cpp
    IRCompiler.cpp
    Resolution.cpp
    Runtimes.cpp
    Startup.inc
    StartupObject.cpp
    SymbolTable.cpp
  USES Link/Input System
  LLVM TargetParser)

set(shared_llvm "libLLVM.so.${LLVM_VERSION_MAJOR}.${LLVM_VERSION_MINOR}")
if(TARGET LLVM)
  set(shared_llvm "$<TARGET_FILE:LLVM>")
endif()
target_compile_definitions(OutboardLinkResolveObjects PRIVATE
  OUTBOARD_LLVM_LIBRARY="${shared_llvm}")
set_property(SOURCE StartupObject.cpp
  PROPERTY INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}")
