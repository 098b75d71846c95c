# A cross build's LLVM has programs that can't run here.
if(CMAKE_CROSSCOMPILING)
  find_program(llc NAMES llc-${LLVM_VERSION_MAJOR} llc NO_CACHE REQUIRED)
else()
  set(llc llc)
endif()

# Embeds the startup object, which is empty if this LLVM lacks that backend. The last
# argument is DWARF's number for the return address.
function(outboard_embed_startup backend triple return_address)
  set(name Startup${backend})
  if(NOT backend IN_LIST OUTBOARD_BACKENDS)
    file(CONFIGURE OUTPUT ${name}.inc CONTENT "")
    return()
  endif()
  set(source "${PROJECT_SOURCE_DIR}/lib/Executor/Glibc/Startup.ll.in")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${source}")
  file(READ "${source}" text)
  string(REPLACE RETURN_ADDRESS ${return_address} text "${text}")
  file(GENERATE OUTPUT ${name}.ll CONTENT "${text}")
  add_custom_command(OUTPUT ${name}.o
    COMMAND ${llc} -mtriple=${triple} -relocation-model=pic -filetype=obj ${name}.ll
    DEPENDS "${CMAKE_CURRENT_BINARY_DIR}/${name}.ll"
    VERBATIM)
  outboard_embed_file(${name} "${CMAKE_CURRENT_BINARY_DIR}/${name}.o")
endfunction()

outboard_embed_startup(X86 x86_64-linux-gnu 16)
outboard_embed_startup(AArch64 aarch64-linux-gnu 30)

outboard_add_module(Link/Resolve
  SOURCES
    ArchiveSearch.cpp
    CodeGenerator.cpp
    Dependencies.cpp
    Diagnostics.cpp
    IRCompiler.cpp
    Resolution.cpp
    Runtimes.cpp
    StartupAArch64.inc
    StartupObject.cpp
    StartupX86.inc
    SymbolTable.cpp
    TargetChoice.cpp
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
