outboard_add_module(Support
  SOURCES
    Arguments.cpp
    Descriptor.cpp
    Error.cpp
    Futex.cpp
    Mapping.cpp
    Outcome.cpp
    SharedSegment.cpp
    Signals.cpp
    Socket.cpp
    StackCapture.cpp
    Supervisor.cpp
    Thread.cpp
    Transport.cpp
    Units.cpp
  LLVM Support)
