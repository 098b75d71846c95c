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
endif()
