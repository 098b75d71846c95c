set(program ${OUTBOARD_EXECUTOR_TARGET})
outboard_add_program(${program}
  SOURCES executor.cpp
  USES Executor/Server Remote/Server Sandbox)
target_link_libraries(${program} PRIVATE OutboardInterposers)
set_target_properties(${program} PROPERTIES OUTPUT_NAME executor)
target_compile_definitions(${program} PRIVATE OUTBOARD_VERSION="${PROJECT_VERSION}")

# It brings only libc into a program's process, and keeps its C++ runtime to itself.
# The linker would keep libm for code that it then discards, so -lm finds an empty one.
if(NOT OUTBOARD_SANITIZE)
  file(CONFIGURE OUTPUT empty/libm.a CONTENT "!<arch>\n")
  target_link_options(${program} PRIVATE -static-libstdc++ -static-libgcc
    "-L${CMAKE_CURRENT_BINARY_DIR}/empty")
endif()
target_link_options(${program} PRIVATE
  "LINKER:--dynamic-list=${CMAKE_CURRENT_SOURCE_DIR}/Exports.list"
  "LINKER:--undefined=llvm_orc_registerJITLoaderPerfStart"
  "LINKER:-z,now")
set_property(TARGET ${program} APPEND PROPERTY
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/Exports.list")
