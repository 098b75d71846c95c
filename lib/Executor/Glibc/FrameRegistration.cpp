//===- FrameRegistration.cpp - Passing LLVM's frames to libgcc_s ----------===//
///
/// \file
/// LLVM registers frames with the unwinder that it was linked with. Here that
/// is the executor's private one, but exceptions go through libgcc_s.
///
//===----------------------------------------------------------------------===//

#include "Executor/Glibc/Unwinder.h"

static void callLibgcc(const char *Name, void *Frames) {
  if (void *Function = outboard::findInLibgcc(Name))
    reinterpret_cast<void (*)(void *)>(Function)(Frames);
}

extern "C" [[gnu::visibility("hidden")]] void __register_frame(void *Frames) {
  callLibgcc("__register_frame", Frames);
}

extern "C" [[gnu::visibility("hidden")]] void __deregister_frame(void *Frames) {
  callLibgcc("__deregister_frame", Frames);
}
