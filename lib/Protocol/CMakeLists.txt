outboard_add_module(Protocol
  SOURCES
    Confinement.cpp
    CrashRecord.cpp
    FrameDecoder.cpp
    Payloads.cpp
    ProcessMessages.cpp
    Signatures.cpp
    StateMachine.cpp
  USES Support)
