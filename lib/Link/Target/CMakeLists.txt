outboard_add_module(Link/Target
  SOURCES
    Target.cpp
    X86_64.cpp
  USES Support
  LLVM JITLink)
