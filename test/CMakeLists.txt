find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_program(OUTBOARD_LIT NAMES lit llvm-lit REQUIRED
  HINTS "${LLVM_TOOLS_BINARY_DIR}")

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_test(NAME lit COMMAND "${OUTBOARD_LIT}" -sv "${CMAKE_CURRENT_BINARY_DIR}")

add_subdirectory(embedding/Inputs)
outboard_add_program(test-slurm-job SOURCES remote/Inputs/slurm-job.cpp USES Launch)
