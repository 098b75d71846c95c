outboard_add_module(Support
  SOURCES
    Arguments.cpp
    CType.cpp
    Demangle.cpp
    EHFrame.cpp
    Error.cpp
    Outcome.cpp
    RangeAllocator.cpp
    SandboxArguments.cpp
    Units.cpp
  LLVM Demangle Support)
