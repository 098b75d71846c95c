# The tests, examples and benchmarks. As in LLVM they are not part of the default
# target: `test-depends` builds them, and `check` also runs the tests.

find_package(GTest QUIET)
find_package(benchmark QUIET)
find_package(Python3 QUIET COMPONENTS Interpreter)
find_program(OUTBOARD_LIT NAMES lit llvm-lit HINTS "${LLVM_TOOLS_BINARY_DIR}")
if(NOT (TARGET GTest::gmock AND benchmark_FOUND AND Python3_FOUND AND OUTBOARD_LIT))
  message(STATUS "No tests: they need GoogleTest, GoogleMock, Google Benchmark, "
    "Python and lit, which utils/run-tests installs")
  return()
endif()

enable_testing()
add_custom_target(test-depends DEPENDS controller)
add_custom_target(check
  COMMAND "${CMAKE_CTEST_COMMAND}" --output-on-failure
  DEPENDS test-depends USES_TERMINAL)

function(outboard_needed_by_tests directory)
  get_directory_property(targets DIRECTORY "${directory}" BUILDSYSTEM_TARGETS)
  if(targets)
    add_dependencies(test-depends ${targets})
  endif()
  get_directory_property(children DIRECTORY "${directory}" SUBDIRECTORIES)
  foreach(child IN LISTS children)
    outboard_needed_by_tests("${child}")
  endforeach()
endfunction()

foreach(directory IN ITEMS unittests test examples benchmarks)
  add_subdirectory(${directory} EXCLUDE_FROM_ALL)
  outboard_needed_by_tests(${directory})
endforeach()
add_subdirectory(fuzz)

# The examples' own file stays one that an embedder can copy.
get_directory_property(examples DIRECTORY examples BUILDSYSTEM_TARGETS)
list(REMOVE_ITEM examples data-kernels survive)
foreach(example IN LISTS examples)
  target_link_libraries(${example} PRIVATE OutboardOptions)
  outboard_precompile_for(${example} Orc)
endforeach()

find_program(OUTBOARD_PYTEST NAMES pytest-3 pytest)
if(TARGET python-package AND OUTBOARD_PYTEST)
  add_test(NAME pytest COMMAND "${OUTBOARD_PYTEST}" -q -p no:cacheprovider
    "${PROJECT_SOURCE_DIR}/bindings/python/tests")
  set_tests_properties(pytest PROPERTIES FIXTURES_REQUIRED built TIMEOUT 600
    ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;PYTHONDONTWRITEBYTECODE=1")
endif()

# So that ctest works by itself.
add_test(NAME build COMMAND "${CMAKE_COMMAND}" --build "${PROJECT_BINARY_DIR}"
  --target all test-depends)
set_tests_properties(build PROPERTIES FIXTURES_SETUP built)
