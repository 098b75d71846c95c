add_executable(jit-driver JITDriver.cpp)
target_link_libraries(jit-driver PRIVATE OutboardOptions Outboard::Controller LLVM)
outboard_precompile_for(jit-driver Orc)
if(OUTBOARD_SANITIZE STREQUAL "thread")
  target_sources(jit-driver PRIVATE
    "${PROJECT_SOURCE_DIR}/unittests/Orc/InstrumentedLookup.cpp")
endif()
