outboard_add_module(Orc
  SOURCES
    ArenaPools.cpp
    BackgroundWork.cpp
    Call.cpp
    Checkpoint.cpp
    DSOHandle.cpp
    Initializers.cpp
    Internals.cpp
    LLJIT.cpp
    LLVMVersion.cpp
    LazyCalls.cpp
    LinkingLayer.cpp
    MemoryAccess.cpp
    MemoryManager.cpp
    ObjectLink.cpp
    RemoteExecutor.cpp
    RuntimeServices.cpp
    SessionDispatcher.cpp
    SharedBuffer.cpp
    StubPointers.cpp
  USES Controller Link/Passes
  LLVM OrcJIT JITLink)
