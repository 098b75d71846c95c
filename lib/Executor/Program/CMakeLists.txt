outboard_add_module(Executor/Program
  SOURCES
    ProgramLoader.cpp
  USES Executor/Glibc)
