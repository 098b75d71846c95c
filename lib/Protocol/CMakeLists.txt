outboard_add_module(Protocol
  SOURCES
    FrameDecoder.cpp
    Payloads.cpp
    StateMachine.cpp
  USES Support)
