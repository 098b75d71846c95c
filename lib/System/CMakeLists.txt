outboard_add_module(System
  SOURCES
    Descriptor.cpp
    ForkDetector.cpp
    Futex.cpp
    Isolated.cpp
    Mapping.cpp
    MemberFiles.cpp
    Packets.cpp
    Parallel.cpp
    SharedSegment.cpp
    Signals.cpp
    Socket.cpp
    Thread.cpp
  USES Support)
