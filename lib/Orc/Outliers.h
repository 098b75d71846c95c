//===- Outliers.h - Blocks that lie outside their object --------*- C++ -*-===//
///
/// \file
/// JITLink keeps a graph's blocks together. Two kinds must go elsewhere: the
/// pieces of a section that several objects make, and zeros too many for the
/// arena. They are allocated with the rest, and then given their real
/// addresses; the executor copies what bytes they have.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_ORC_OUTLIERS_H
#define OUTBOARD_ORC_OUTLIERS_H

#include "Link/Target/Target.h"
#include "Orc/JITState.h"

namespace outboard {

class Outliers {
public:
  Outliers(JITState &State, LinkedObject &Own) : State(State), Own(Own) {}

  /// Before pruning. Also defines the anchor, and the bounds that \p G uses.
  llvm::Error gatherSections(llvm::jitlink::LinkGraph &G, const Input &Summary);
  /// After pruning.
  llvm::Error setLargeDataAside(llvm::jitlink::LinkGraph &G,
                                const Target &Arch);
  /// After allocation. Adds where each has gone to \p Ranges.
  void move(llvm::jitlink::LinkGraph &G,
            llvm::SmallVectorImpl<llvm::orc::ExecutorAddrRange> &Ranges);

private:
  struct Move {
    llvm::jitlink::Block *Which;
    llvm::orc::ExecutorAddrRange To;
  };

  llvm::Error gather(llvm::jitlink::LinkGraph &G, const Input &Summary,
                     const llvm::orc::SymbolStringPtr &Name,
                     llvm::jitlink::Block &Anchor);

  JITState &State;
  LinkedObject &Own;
  std::vector<Move> Moves;
};

} // namespace outboard

#endif // OUTBOARD_ORC_OUTLIERS_H
