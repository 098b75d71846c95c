//===- DynamicLoader.h - What dlopen doesn't promise ------------*- C++ -*-===//
///
/// \file
/// Assumes that the loader tells libraries apart by the spelling of their
/// paths, and that a link_map's name may be replaced; and that libgcc_s keeps
/// its CPU features under a version that dlsym() doesn't look at.
/// unittests/Executor/Glibc checks it.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_EXECUTOR_GLIBC_DYNAMICLOADER_H
#define OUTBOARD_EXECUTOR_GLIBC_DYNAMICLOADER_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace outboard {

/// Opens the library that \p Bytes hold, globally, and gives its handle. The
/// loader and debuggers know it as \p Name, which must last for ever.
llvm::Expected<void *> openLibraryFromMemory(llvm::StringRef Bytes, char *Name);

/// Finds one of service::CPUFeatureSymbols in libgcc_s, or gives null.
void *findCPUFeatureSymbol(const char *Name);

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_GLIBC_DYNAMICLOADER_H
