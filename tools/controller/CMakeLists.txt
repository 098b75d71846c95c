outboard_add_program(controller
  SOURCES CommandLine.cpp controller.cpp
  USES Program)
target_compile_definitions(controller PRIVATE OUTBOARD_VERSION="${PROJECT_VERSION}")
add_dependencies(controller executor)
