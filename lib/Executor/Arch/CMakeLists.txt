outboard_add_module(Executor/Arch
  SOURCES ${OUTBOARD_ARCH}.cpp
  USES Support)
