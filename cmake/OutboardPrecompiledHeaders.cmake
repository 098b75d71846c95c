# Most of a compile goes on the headers of LLVM and of the standard library, so they
# are compiled once. None of Outboard's own is among them, and no file relies on them:
# CMAKE_DISABLE_PRECOMPILE_HEADERS turns them off.

set(support_headers
  <atomic> <chrono> <condition_variable> <deque> <functional> <future> <list> <map>
  <mutex> <set> <span> <thread> <variant>
  <llvm/ADT/FunctionExtras.h>
  <llvm/ADT/StringExtras.h>
  <llvm/ADT/StringMap.h>
  <llvm/ExecutionEngine/Orc/Shared/TargetProcessControlTypes.h>
  <llvm/Support/FileSystem.h>
  <llvm/Support/FormatVariadic.h>
  <llvm/Support/MemoryBuffer.h>)
set(orc_headers ${support_headers}
  <llvm/ExecutionEngine/Orc/LLJIT.h>
  <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
  <llvm/Object/ELFObjectFile.h>)

file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/Empty.cpp" CONTENT "")
foreach(kind IN ITEMS Support Orc)
  string(TOLOWER ${kind}_headers headers)
  set(target Outboard${kind}Headers)
  add_library(${target} OBJECT EXCLUDE_FROM_ALL "${PROJECT_BINARY_DIR}/Empty.cpp")
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
  target_link_libraries(${target} PRIVATE OutboardOptions)
  target_precompile_headers(${target} PRIVATE ${${headers}})
endforeach()

# outboard_precompile_for(<target> <module>...) gives a target the headers that suit a
# user of those modules. The executor's can't have LLVM's ELF names, which are macros
# in the system's <elf.h>.
function(outboard_precompile_for target)
  set(kind Support)
  if(ARGN MATCHES "Link/|Orc")
    set(kind Orc)
  endif()
  target_precompile_headers(${target} REUSE_FROM Outboard${kind}Headers)
endfunction()
