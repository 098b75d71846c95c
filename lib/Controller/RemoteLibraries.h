//===- RemoteLibraries.h - The executor's shared libraries ------*- C++ -*-===//

#ifndef OUTBOARD_CONTROLLER_REMOTELIBRARIES_H
#define OUTBOARD_CONTROLLER_REMOTELIBRARIES_H

#include "Controller/Session.h"

namespace outboard {

/// An empty \p Path stands for the whole process. Gives a handle.
llvm::Expected<llvm::orc::ExecutorAddr> openLibrary(Session &TheSession,
                                                    llvm::StringRef Path);

using LookupHandler =
    llvm::unique_function<void(llvm::Expected<service::SymbolAddresses>)>;

/// Gives \p Then one answer for each name, whichever LLVM the executor has.
void lookupInLibrary(Session &TheSession, llvm::orc::ExecutorAddr Handle,
                     const service::SymbolQuery &Names, LookupHandler Then);

} // namespace outboard

#endif // OUTBOARD_CONTROLLER_REMOTELIBRARIES_H
