configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_test(NAME lit COMMAND "${OUTBOARD_LIT}" -sv "${CMAKE_CURRENT_BINARY_DIR}")
set_tests_properties(lit PROPERTIES FIXTURES_REQUIRED built TIMEOUT 1200)

add_subdirectory(embedding/Inputs)
outboard_add_program(test-slurm-job SOURCES remote/Inputs/slurm-job.cpp
  USES LaunchForOrc)
outboard_add_program(test-plain-session SOURCES interop/Inputs/PlainSession.cpp
  USES LaunchForOrc)
target_include_directories(test-plain-session PRIVATE ../unittests)
if(OUTBOARD_SANITIZE STREQUAL "thread")
  target_sources(test-plain-session PRIVATE ../unittests/Orc/InstrumentedLookup.cpp)
  set_source_files_properties(../unittests/Orc/InstrumentedLookup.cpp PROPERTIES
    SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_options(test-plain-session PRIVATE LINKER:--allow-multiple-definition)
endif()
