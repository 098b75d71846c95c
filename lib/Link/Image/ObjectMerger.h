//===- ObjectMerger.h - A program's objects, in one graph -------*- C++ -*-===//
///
/// \file
/// Only one thread can fill a LinkGraph, and only one can resolve names. But an
/// object's sections don't depend on the objects that come after it, so a
/// second thread adds them while those are being chosen.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_IMAGE_OBJECTMERGER_H
#define OUTBOARD_LINK_IMAGE_OBJECTMERGER_H

#include "Link/Passes/GraphBuilder.h"
#include "Link/Resolve/Resolution.h"

namespace outboard {

class ObjectMerger {
public:
  /// Fills \p Objects in link order, and \p Globals by GlobalSymbol::Id.
  ObjectMerger(jitlink::LinkGraph &G,
               llvm::SmallVectorImpl<ObjectInGraph> &Objects,
               std::vector<jitlink::Symbol *> &Globals)
      : G(G), Objects(Objects), Globals(Globals) {}

  /// Runs \p Link, and adds the sections of each object that it chooses.
  llvm::Error follow(Resolution &Link);
  /// Then adds what each name stands for, and all but the plain relocations.
  llvm::Error connect(const SymbolTable &Names);

  const GraphBuilder &builder() const { return Builder; }

private:
  llvm::Error addSections(const InputObject &Object);
  llvm::Error addGlobal(const GlobalSymbol &Global);

  jitlink::LinkGraph &G;
  GraphBuilder Builder{G};
  llvm::SmallVectorImpl<ObjectInGraph> &Objects;
  std::vector<jitlink::Symbol *> &Globals;
  /// By GlobalSymbol::Id.
  llvm::BitVector Settled;
};

} // namespace outboard

#endif // OUTBOARD_LINK_IMAGE_OBJECTMERGER_H
