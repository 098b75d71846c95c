outboard_add_module(Channel
  SOURCES
    Channel.cpp
    FanOut.cpp
    FrameReader.cpp
    FrameWriter.cpp
    WorkerPool.cpp
  USES Protocol Transport)
