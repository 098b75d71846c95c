outboard_add_module(Executor/Server
  SOURCES
    CrashCapture.cpp
    ExecutorSession.cpp
    Parking.cpp
    ServiceTable.cpp
    Services.cpp
    Standalone.cpp
    StockServices.cpp
  USES Channel Executor/JIT Executor/Program)
