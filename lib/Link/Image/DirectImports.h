//===- DirectImports.h - Bringing a library's symbols within reach -*- C++
//-*-===//
///
/// \file
/// Code that isn't position-independent has 32-bit addresses, even for what a
/// library defines, and libraries lie far above those. So, as in a native
/// program, such a variable moves into the program, and such a function takes
/// the address of a jump there. The program exports both, so that the libraries
/// agree.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_IMAGE_DIRECTIMPORTS_H
#define OUTBOARD_LINK_IMAGE_DIRECTIMPORTS_H

#include "Link/Passes/Graph.h"
#include "Link/Resolve/SymbolTable.h"

#include "llvm/ADT/MapVector.h"

namespace outboard {

struct DirectImports {
  /// For each function, the new external symbol that its jump leads to.
  llvm::MapVector<const GlobalSymbol *, jitlink::Symbol *> Functions;
  /// The first name of each variable that is copied.
  std::vector<const GlobalSymbol *> Variables;
  /// Every name that its library has for one of those, and the copy.
  llvm::MapVector<llvm::StringRef, jitlink::Symbol *> VariableNames;
};

/// Defines, in \p G, each import that needs it. \p Globals has the graph's
/// symbols by GlobalSymbol::Id.
llvm::Expected<DirectImports>
defineDirectImports(jitlink::LinkGraph &G, const Target &Arch,
                    const SymbolTable &Names,
                    llvm::ArrayRef<jitlink::Symbol *> Globals);

} // namespace outboard

#endif // OUTBOARD_LINK_IMAGE_DIRECTIMPORTS_H
