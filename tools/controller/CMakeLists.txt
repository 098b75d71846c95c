outboard_add_program(controller
  SOURCES CommandLine.cpp controller.cpp
  USES Program)
target_compile_definitions(controller PRIVATE OUTBOARD_VERSION="${PROJECT_VERSION}")
add_dependencies(controller executor)

# Loading libstdc++ would take a fifth of the time of a small run.
if(NOT OUTBOARD_SANITIZE)
  target_link_options(controller PRIVATE -static-libstdc++ -static-libgcc)
endif()
