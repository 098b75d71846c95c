//===- Runtimes.h - What a compiler driver would add ------------*- C++ -*-===//
///
/// \file
/// A driver links a runtime because of an option, such as --coverage or
/// -fsanitize=address. Here the objects' own references ask for it as well, and
/// the compiler that made them decides whose it is.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_RESOLVE_RUNTIMES_H
#define OUTBOARD_LINK_RESOLVE_RUNTIMES_H

#include "Link/Resolve/Resolution.h"

namespace outboard {

/// The files to link after the inputs, which are all in \p Symbols by now.
/// Fails for a runtime that isn't installed, or that can't work here.
llvm::Expected<std::vector<std::string>>
findRuntimes(const Target &Arch, const SearchPath &Search,
             const SymbolTable &Symbols, const LinkOptions &Options);

/// Whether it is a sanitizer's that must be the first library of a process.
bool mustBeLoadedFirst(const SharedLibrary &Library);
bool isSanitizerRuntime(const SharedLibrary &Library);

/// Such a runtime, if there is one, and then the libraries whose functions it
/// wraps. It looks those up only as it starts.
std::vector<std::string> findPreloads(llvm::ArrayRef<NeededLibrary> Libraries);

} // namespace outboard

#endif // OUTBOARD_LINK_RESOLVE_RUNTIMES_H
