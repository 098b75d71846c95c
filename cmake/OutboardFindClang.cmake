# Outboard::Clang is built where this LLVM has its clang's headers and library, and the
# REPL where libedit is there too. Clang's own package isn't used, as it insists on
# every one of clang's programs.
option(OUTBOARD_CLANG "Build Outboard::Clang and the REPL, if their packages are installed" ON)

# Clang's interpreter changes with each release, and only 22's has been followed.
if(OUTBOARD_CLANG AND LLVM_VERSION_MAJOR EQUAL 22)
  find_path(OUTBOARD_CLANG_INCLUDE_DIR clang/Interpreter/IncrementalExecutor.h
    PATHS ${LLVM_INCLUDE_DIRS} NO_DEFAULT_PATH NO_CACHE)
  find_library(OUTBOARD_CLANG_LIBRARY clang-cpp
    PATHS "${LLVM_LIBRARY_DIR}" NO_DEFAULT_PATH NO_CACHE)
  find_library(OUTBOARD_EDIT_LIBRARY edit NO_CACHE)
endif()

if(OUTBOARD_CLANG_INCLUDE_DIR AND OUTBOARD_CLANG_LIBRARY AND TARGET LLVM)
  set(OUTBOARD_HAS_CLANG ON)
  if(OUTBOARD_EDIT_LIBRARY)
    set(OUTBOARD_HAS_REPL ON)
  endif()
endif()
if(NOT OUTBOARD_HAS_REPL)
  message(STATUS "No REPL: it needs clang 22's headers and libedit, which utils/run-repl installs")
endif()
