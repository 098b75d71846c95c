# Finds LLVM 22, unless the enclosing project already has. Debian keeps each
# major version under a prefix of its own, which only llvm-config knows.
if(NOT TARGET LLVMSupport)
  find_program(OUTBOARD_LLVM_CONFIG NAMES llvm-config-22 llvm-config)
  if(OUTBOARD_LLVM_CONFIG)
    execute_process(COMMAND "${OUTBOARD_LLVM_CONFIG}" --cmakedir
      OUTPUT_VARIABLE outboard_llvm_hint OUTPUT_STRIP_TRAILING_WHITESPACE)
  endif()
endif()
find_package(LLVM 22.1 REQUIRED CONFIG GLOBAL HINTS "${outboard_llvm_hint}")
