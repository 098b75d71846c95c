# libFuzzer targets. They need clang, and a build that is configured with
# -DOUTBOARD_SANITIZE=address,undefined,fuzzer-no-link. In any other build they
# are left out, but the linters still see them.
add_custom_target(fuzzers)

# outboard_add_fuzzer(<name> SOURCES <file>... USES <module>...)
#
# Builds bin/fuzz-<name>. If fuzz/seeds/<name>.sh exists, utils/run-fuzzers runs
# it to make seeds in the directory that it is given.
function(outboard_add_fuzzer name)
  outboard_add_program(fuzz-${name} ${ARGN})
  set_target_properties(fuzz-${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz-${name})
endfunction()

outboard_add_fuzzer(demangle SOURCES Demangle.cpp USES Support)
outboard_add_fuzzer(frames SOURCES Frames.cpp USES Protocol)
outboard_add_fuzzer(payloads SOURCES Payloads.cpp USES Protocol)
outboard_add_fuzzer(ring SOURCES Ring.cpp USES Transport)
outboard_add_fuzzer(relay SOURCES Relay.cpp USES Remote/Relay)
outboard_add_fuzzer(link SOURCES Link.cpp USES Link/Image)

outboard_embed(Guest "${CMAKE_CURRENT_SOURCE_DIR}/Guest.c" -c)
outboard_add_fuzzer(hostile SOURCES Hostile.cpp Guest.inc USES LaunchForOrc
  LLVM ${LLVM_NATIVE_ARCH}CodeGen)
target_include_directories(fuzz-hostile PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
# The linters need it too.
add_custom_target(fuzz-guest DEPENDS Guest.inc)
add_dependencies(fuzz-hostile fuzz-guest)
add_dependencies(test-depends fuzz-guest)
