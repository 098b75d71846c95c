outboard_add_module(Link/Target
  SOURCES
    AArch64.cpp
    Target.cpp
    X86_64.cpp
  USES Support
  LLVM JITLink TargetParser)
target_compile_definitions(OutboardLinkTargetObjects PRIVATE
  OUTBOARD_HOST_TARGET=get${OUTBOARD_ARCH}Target)
