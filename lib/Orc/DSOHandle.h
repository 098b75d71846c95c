//===- DSOHandle.h - An object's own __dso_handle ---------------*- C++ -*-===//

#ifndef OUTBOARD_ORC_DSOHANDLE_H
#define OUTBOARD_ORC_DSOHANDLE_H

#include "Link/Passes/Graph.h"
#include "Orc/RuntimeServices.h"

namespace outboard {

/// Defines, in \p G alone, __dso_handle and those functions that register a
/// handler under it, such as atexit(), if \p G uses any. libc.so has none of
/// them: a static linker takes them from libc_nonshared.a. Gives the handle, or
/// null.
jitlink::Symbol *defineDSOHandle(jitlink::LinkGraph &G, const Target &Arch,
                                 const RuntimeServices &Services);

} // namespace outboard

#endif // OUTBOARD_ORC_DSOHANDLE_H
