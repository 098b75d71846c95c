find_package(benchmark REQUIRED)

outboard_add_program(benchmarks
  SOURCES Calls.cpp Harness.cpp Memory.cpp
  USES JIT Launch)
target_link_libraries(benchmarks PRIVATE benchmark::benchmark)
target_compile_definitions(benchmarks PRIVATE
  OUTBOARD_STOCK_EXECUTOR="${LLVM_TOOLS_BINARY_DIR}/llvm-jitlink-executor"
  OUTBOARD_KERNELS="$<TARGET_FILE:benchmark-kernels>")

add_library(benchmark-kernels MODULE Kernels.cpp)
target_link_libraries(benchmark-kernels PRIVATE OutboardOptions)
add_dependencies(benchmarks benchmark-kernels executor)
