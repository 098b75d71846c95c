//===- StartupObject.cpp - The start of every program ---------------------===//

#include "Link/Resolve/StartupObject.h"

namespace outboard {

llvm::MemoryBufferRef startupObject() {
  static constexpr char Bytes[] = {
#include "Startup.inc"
  };
  return {{Bytes, sizeof(Bytes)}, "<startup>"};
}

} // namespace outboard
