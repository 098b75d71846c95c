outboard_add_module(Program
  SOURCES
    HeadStart.cpp
    LinkHeap.cpp
    LinkWatchdog.cpp
    LinkedProgram.cpp
    OutboardLoader.cpp
    Report.cpp
    Run.cpp
    SignalForwarder.cpp
    StockLoader.cpp
  USES Launch Link/Image)
