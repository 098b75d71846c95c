# Takes the enclosing project's LLVM, or the one that LLVM_DIR names, or else the
# oldest that is both supported and installed.
set(outboard_llvm_versions 22 23)

if(TARGET LLVMSupport OR EXISTS "${LLVM_DIR}/LLVMConfig.cmake")
  # With no version asked for, CMake keeps to LLVM_DIR whatever it holds.
  find_package(LLVM REQUIRED CONFIG GLOBAL)
else()
  foreach(major IN LISTS outboard_llvm_versions)
    # Debian keeps each version under a prefix that only its llvm-config knows.
    unset(outboard_llvm_config)
    unset(outboard_llvm_hint)
    find_program(outboard_llvm_config NAMES llvm-config-${major} llvm-config NO_CACHE)
    if(outboard_llvm_config)
      execute_process(COMMAND "${outboard_llvm_config}" --cmakedir
        OUTPUT_VARIABLE outboard_llvm_hint OUTPUT_STRIP_TRAILING_WHITESPACE)
    endif()
    find_package(LLVM ${major}.1 QUIET CONFIG GLOBAL HINTS "${outboard_llvm_hint}")
    if(LLVM_FOUND)
      break()
    endif()
  endforeach()
endif()

list(JOIN outboard_llvm_versions " or " outboard_llvm_choice)
if(NOT LLVM_FOUND)
  message(FATAL_ERROR "Outboard needs LLVM ${outboard_llvm_choice}, and found neither. "
    "Install one, or set LLVM_DIR to the directory of its LLVMConfig.cmake.")
elseif(NOT LLVM_VERSION_MAJOR IN_LIST outboard_llvm_versions)
  message(FATAL_ERROR "Outboard needs LLVM ${outboard_llvm_choice}, but ${LLVM_DIR} "
    "has LLVM ${LLVM_PACKAGE_VERSION}")
endif()

# The code generators that this LLVM has for Outboard's targets.
set(OUTBOARD_BACKENDS ${LLVM_TARGETS_TO_BUILD})
list(FILTER OUTBOARD_BACKENDS INCLUDE REGEX "^(AArch64|X86)$")
