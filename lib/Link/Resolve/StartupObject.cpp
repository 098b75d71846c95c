//===- StartupObject.cpp - The start of every program ---------------------===//

#include "Link/Resolve/StartupObject.h"

#include "Link/Input/InputFile.h"

using namespace llvm;

namespace outboard {

MemoryBufferRef startupObject(const Target &Arch) {
  static constexpr char ForX86[] = {
#include "StartupX86.inc"
      0};
  static constexpr char ForAArch64[] = {
#include "StartupAArch64.inc"
      0};
  for (StringRef Bytes : {StringRef(ForX86, sizeof(ForX86) - 1),
                          StringRef(ForAArch64, sizeof(ForAArch64) - 1)})
    if (MemoryBufferRef Object(Bytes, "<startup>"); targetOf(Object) == &Arch)
      return Object;
  return {};
}

} // namespace outboard
