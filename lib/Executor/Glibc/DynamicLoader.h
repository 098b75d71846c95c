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

#include "System/Descriptor.h"

namespace outboard {

llvm::Expected<Descriptor> createMemoryFile(llvm::StringRef Bytes);

/// Gives a handle. \p Mode is as for dlopen(), and lazy by default.
llvm::Expected<void *> openLibrary(const Descriptor &File, int Mode);

/// Changes what dladdr(), dl_iterate_phdr() and debuggers call a library.
void renameLibrary(void *Handle, const std::string &Name);

/// Finds one of service::CPUFeatureSymbols in libgcc_s, or gives null.
void *findCPUFeatureSymbol(const char *Name);

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_GLIBC_DYNAMICLOADER_H
