outboard_add_module(Orc
  SOURCES
    BackgroundWork.cpp
    Call.cpp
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
  USES Controller Link/Passes
  LLVM OrcJIT JITLink)
