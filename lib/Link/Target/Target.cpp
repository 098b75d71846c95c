//===- Target.cpp - What differs between architectures --------------------===//

#include "Link/Target/Target.h"

#include "llvm/ExecutionEngine/JITLink/JITLink.h"

using namespace llvm;

namespace outboard {

const Target *Target::find(uint16_t Machine) {
  for (const Target *Each : {&getX86_64Target()})
    if (Each->Machine == Machine)
      return Each;
  return nullptr;
}

const Target &Target::host() { return getX86_64Target(); }

bool Target::isLarge(const jitlink::Section &Section) const {
  return is_contained(LargeSections, Section.getName());
}

} // namespace outboard
