find_library(OUTBOARD_SECCOMP_LIBRARY seccomp REQUIRED)
add_executable(outboard-allowlist Allowlist.cpp)
set_target_properties(outboard-allowlist PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(outboard-allowlist PRIVATE OutboardOptions "${OUTBOARD_SECCOMP_LIBRARY}")
add_custom_command(OUTPUT Allowlist.inc
  COMMAND outboard-allowlist > Allowlist.inc
  DEPENDS outboard-allowlist)

outboard_add_module(Sandbox
  SOURCES
    Allowlist.inc
    Attributes.cpp
    Decisions.cpp
    FileRules.cpp
    Filter.cpp
    MemoryMeter.cpp
    Sandbox.cpp
  USES Process)
target_include_directories(OutboardSandboxObjects PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
