//===- DSOHandle.h - An object's own __dso_handle ---------------*- C++ -*-===//

#ifndef OUTBOARD_ORC_DSOHANDLE_H
#define OUTBOARD_ORC_DSOHANDLE_H

#include "Link/Passes/Graph.h"
#include "Orc/RuntimeServices.h"

namespace outboard {

/// Defines, in \p G alone, __dso_handle and those functions that register a
/// handler under it, such as atexit(), if \p G uses any. libc.so has none of
/// them: a static linker takes them from libc_nonshared.a. Gives the handle,
/// which may be null unless \p Always.
jitlink::Symbol *defineDSOHandle(jitlink::LinkGraph &G, const Target &Arch,
                                 const RuntimeServices &Services, bool Always);

inline bool setsSignalHandler(llvm::StringRef Function) {
  return llvm::is_contained({"signal", "sigaction", "sigset", "ssignal",
                             "bsd_signal", "sysv_signal", "__sysv_signal"},
                            Function);
}

} // namespace outboard

#endif // OUTBOARD_ORC_DSOHANDLE_H
