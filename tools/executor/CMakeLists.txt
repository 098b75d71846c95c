set(program ${OUTBOARD_EXECUTOR_TARGET})
outboard_add_program(${program}
  SOURCES executor.cpp
  USES Executor/Server Remote/Server)
target_link_libraries(${program} PRIVATE OutboardInterposers)
set_target_properties(${program} PROPERTIES OUTPUT_NAME executor)
target_compile_definitions(${program} PRIVATE OUTBOARD_VERSION="${PROJECT_VERSION}")

# JIT'd code and ORC's runtime look libstdc++ and libm up in this process,
# whether or not the executor needs them itself.
target_link_options(${program} PRIVATE
  "LINKER:--push-state,--no-as-needed,-lstdc++,-lm,--pop-state"
  "LINKER:--dynamic-list=${CMAKE_CURRENT_SOURCE_DIR}/Exports.list"
  "LINKER:--undefined=llvm_orc_registerJITLoaderPerfStart"
  "LINKER:-z,now")
set_property(TARGET ${program} APPEND PROPERTY
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/Exports.list")
