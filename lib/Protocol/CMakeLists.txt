outboard_add_module(Protocol
  SOURCES
    CrashRecord.cpp
    FrameDecoder.cpp
    Payloads.cpp
    ProcessMessages.cpp
    StateMachine.cpp
  USES Support)
