add_library(benchmark-kernels MODULE Kernels.cpp)
target_link_libraries(benchmark-kernels PRIVATE OutboardOptions)
add_library(benchmark-small OBJECT programs/small.c)
add_library(benchmark-thrower OBJECT programs/thrower.cpp)
set_target_properties(benchmark-small benchmark-thrower PROPERTIES
  POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)

# Linked as an embedder's program is. The internal headers only help it to start
# the peers that Outboard is measured beside.
add_executable(benchmarks
  Calls.cpp Checkpoints.cpp Harness.cpp Memory.cpp Objects.cpp Parsers.cpp PingPong.cpp
  Server.cpp)
set_target_properties(benchmarks PROPERTIES UNITY_BUILD ON)
target_link_libraries(benchmarks PRIVATE
  OutboardOptions Outboard::Controller LLVM benchmark::benchmark)
outboard_precompile_for(benchmarks Orc)
target_include_directories(benchmarks PRIVATE "${PROJECT_SOURCE_DIR}/lib")
execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libstdc++.a
  OUTPUT_VARIABLE libstdcxx OUTPUT_STRIP_TRAILING_WHITESPACE)
cmake_path(REMOVE_EXTENSION libstdcxx)
target_compile_definitions(benchmarks PRIVATE
  OUTBOARD_LIBSTDCXX="${libstdcxx}"
  OUTBOARD_STOCK_EXECUTOR="${LLVM_TOOLS_BINARY_DIR}/llvm-jitlink-executor"
  OUTBOARD_EXECUTOR="$<TARGET_FILE:${OUTBOARD_EXECUTOR_TARGET}>"
  OUTBOARD_KERNELS="$<TARGET_FILE:benchmark-kernels>"
  OUTBOARD_SMALL_OBJECT="$<TARGET_OBJECTS:benchmark-small>"
  OUTBOARD_THROWER_OBJECT="$<TARGET_OBJECTS:benchmark-thrower>")
add_dependencies(benchmarks benchmark-kernels benchmark-small benchmark-thrower)
