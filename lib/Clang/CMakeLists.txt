outboard_embed(Runtime "${CMAKE_CURRENT_SOURCE_DIR}/Runtime.c" -c)
outboard_embed_file(RuntimeSource "${CMAKE_CURRENT_SOURCE_DIR}/Runtime.c")
outboard_embed_file(Prelude "${CMAKE_CURRENT_SOURCE_DIR}/Prelude.h")

outboard_add_module(Clang
  SOURCES
    Backend.cpp
    ClangInterpreter.cpp
    EntryPoint.cpp
    Evaluator.cpp
    Frontend.cpp
    InputText.cpp
    Prelude.inc
    Runtime.inc
    RuntimeObject.cpp
    RuntimeSource.inc
    StatementScopes.cpp
    ValuePrinter.cpp
    Waiting.cpp
    Watchdog.cpp
  USES LaunchForOrc)
target_include_directories(OutboardClangObjects PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_definitions(OutboardClangObjects PRIVATE
  OUTBOARD_CLANG_RESOURCE_DIR="${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}")
