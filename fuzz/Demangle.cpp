//===- Demangle.cpp - Symbol names of any shape ---------------------------===//

#include "Support/Demangle.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *Data, size_t Size) {
  if (outboard::displayName("_Z" + std::string(Data, Data + Size)).size() >
      outboard::MaxDisplayBytes)
    std::abort();
  return 0;
}
