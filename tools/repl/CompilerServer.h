//===- CompilerServer.h - The process that clang runs in --------*- C++ -*-===//

#ifndef OUTBOARD_TOOLS_REPL_COMPILERSERVER_H
#define OUTBOARD_TOOLS_REPL_COMPILERSERVER_H

#include "System/Descriptor.h"

namespace outboard {

/// The other end of Compiler.h, for a fork of the REPL that has one thread.
[[noreturn]] void serveAsCompiler(Descriptor Socket);

} // namespace outboard

#endif // OUTBOARD_TOOLS_REPL_COMPILERSERVER_H
