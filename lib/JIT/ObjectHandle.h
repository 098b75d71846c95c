//===- ObjectHandle.h - An object's own __dso_handle ------------*- C++ -*-===//

#ifndef OUTBOARD_JIT_OBJECTHANDLE_H
#define OUTBOARD_JIT_OBJECTHANDLE_H

#include "JIT/Runtime.h"
#include "Link/Graph.h"

namespace outboard {

/// Defines, in \p G alone, __dso_handle and those functions that register a
/// handler under it, such as atexit(), if \p G uses any. libc.so has none of
/// them: a static linker takes them from libc_nonshared.a. Gives the handle, or
/// null.
jitlink::Symbol *defineObjectHandle(jitlink::LinkGraph &G,
                                    const Runtime &Services);

} // namespace outboard

#endif // OUTBOARD_JIT_OBJECTHANDLE_H
