set(program ${OUTBOARD_CONTROLLER_TARGET})
outboard_add_program(${program}
  SOURCES CommandLine.cpp LinkLine.cpp ResponseFiles.cpp controller.cpp
  USES Program)
set_target_properties(${program} PROPERTIES OUTPUT_NAME controller)
target_compile_definitions(${program} PRIVATE OUTBOARD_VERSION="${PROJECT_VERSION}")
add_dependencies(${program} ${OUTBOARD_EXECUTOR_TARGET})

# Loading libstdc++ would take a fifth of the time of a small run.
if(NOT OUTBOARD_SANITIZE)
  target_link_options(${program} PRIVATE -static-libstdc++ -static-libgcc)
  # LLVM wants these for compressed debug information, and loading them would be 4% of
  # a short run. They come before LLVM, so they are taken whole, and then pruned.
  find_library(OUTBOARD_ZLIB_ARCHIVE libz.a)
  find_library(OUTBOARD_ZSTD_ARCHIVE libzstd.a)
  if(OUTBOARD_ZLIB_ARCHIVE AND OUTBOARD_ZSTD_ARCHIVE)
    target_link_options(${program} PRIVATE
      LINKER:--whole-archive "${OUTBOARD_ZLIB_ARCHIVE}" "${OUTBOARD_ZSTD_ARCHIVE}"
      LINKER:--no-whole-archive)
  endif()
endif()
