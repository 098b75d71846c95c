# Linked as an embedder's program is, since clang's library needs libLLVM.so.
set(program ${OUTBOARD_REPL_TARGET})
add_executable(${program}
  CodeInput.cpp
  Compiler.cpp
  CompilerServer.cpp
  Completion.cpp
  Continuation.cpp
  LineReader.cpp
  Messages.cpp
  REPL.cpp
  main.cpp)
set_target_properties(${program} PROPERTIES
  OUTPUT_NAME repl INSTALL_RPATH "${LLVM_LIBRARY_DIR}")
target_compile_definitions(${program} PRIVATE OUTBOARD_VERSION="${PROJECT_VERSION}")
outboard_precompile_for(${program} Orc)
target_include_directories(${program} PRIVATE "${PROJECT_SOURCE_DIR}/lib")
target_link_libraries(${program} PRIVATE
  OutboardOptions Outboard::Clang "${OUTBOARD_EDIT_LIBRARY}")
