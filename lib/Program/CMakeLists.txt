outboard_add_module(Program
  SOURCES
    LinkedProgram.cpp
    Report.cpp
    Run.cpp
    SignalForwarder.cpp
  USES Launch Link)
