//===- Target.cpp - What differs between architectures --------------------===//

#include "Link/Target/Target.h"

#include "llvm/ExecutionEngine/JITLink/JITLink.h"

using namespace llvm;

namespace outboard {

ArrayRef<const Target *> Target::all() {
  static const Target *const All[] = {&getX86_64Target(), &getAArch64Target()};
  return All;
}

const Target *Target::find(uint16_t Machine) {
  for (const Target *Each : all())
    if (Each->Machine == Machine)
      return Each;
  return nullptr;
}

const Target *Target::find(StringRef Triple) {
  for (const Target *Each : all())
    if (llvm::Triple(Each->Triple).getArch() == llvm::Triple(Triple).getArch())
      return Each;
  return nullptr;
}

const Target &Target::host() { return OUTBOARD_HOST_TARGET(); }

void Target::registerBackend(function_ref<void *(const char *)> Find) const {
  for (StringRef Part :
       {"TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"})
    if (void *Initialize =
            Find(("LLVMInitialize" + Backend + Part).str().c_str()))
      reinterpret_cast<void (*)()>(Initialize)();
}

bool Target::isLarge(const jitlink::Section &Section) const {
  return is_contained(LargeSections, Section.getName());
}

} // namespace outboard
