//===- StartupObject.h - The start of every program -------------*- C++ -*-===//
///
/// \file
/// Startup.ll.in, compiled when Outboard was built. It is the first object of
/// every link, as Scrt1.o and crtbeginS.o are of a native one.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_RESOLVE_STARTUPOBJECT_H
#define OUTBOARD_LINK_RESOLVE_STARTUPOBJECT_H

#include "Link/Target/Target.h"

#include "llvm/Support/MemoryBufferRef.h"

namespace outboard {

/// Empty if that LLVM had no backend for \p Arch.
llvm::MemoryBufferRef startupObject(const Target &Arch);

/// `void (int Argc, char **Argv)`: runs the whole program, and never returns.
constexpr llvm::StringRef StartSymbol = "__outboard_start";

/// The same, with a third argument: a function like a constructor, to be called
/// at the moment when the shared libraries' constructors are due.
constexpr llvm::StringRef StartWithLibrariesSymbol =
    "__outboard_start_with_libraries";

} // namespace outboard

#endif // OUTBOARD_LINK_RESOLVE_STARTUPOBJECT_H
