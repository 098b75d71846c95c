//===- PlainRelocations.h - Relocations that need no edge -------*- C++ -*-===//
///
/// \file
/// Most of a whole program's relocations only want the address of something in
/// it, and no pass would change them. As edges they would take more memory than
/// the rest of the graph, and each pass would have to step over them. So
/// GraphBuilder checks them and leaves them out, and they are read again as the
/// image is written, on every CPU.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_IMAGE_PLAINRELOCATIONS_H
#define OUTBOARD_LINK_IMAGE_PLAINRELOCATIONS_H

#include "Link/Passes/GraphBuilder.h"

namespace outboard {

/// Whether every reference to this definition means the place where it stands
/// in its section.
bool isSettled(const ObjectInGraph &Object, uint32_t Index);

class PlainRelocations {
public:
  /// One whose value doesn't fit.
  struct Failure {
    const jitlink::Block *Place;
    uint64_t Offset;
    /// May be null for a local symbol.
    const jitlink::Symbol *Target;
  };

  explicit PlainRelocations(jitlink::LinkGraph &G);

  /// Call it once they have their relocations. They must outlive this.
  void index(llvm::ArrayRef<ObjectInGraph> All);

  /// Call it once the blocks have their addresses.
  void findAddresses();

  /// Their content must be mutable. May be called on several threads.
  std::optional<Failure> apply(llvm::ArrayRef<jitlink::Block *> Blocks) const;

private:
  struct Source {
    uint32_t Object = 0;
    llvm::ArrayRef<ELFRelocation> Relocations;
  };

  jitlink::LinkGraph &G;
  /// The target of the edges that are made in passing.
  jitlink::Symbol &Zero;
  llvm::ArrayRef<ObjectInGraph> Objects;
  /// For each block that has any.
  llvm::DenseMap<const jitlink::Block *, Source> Sources;
  /// By object, and then by symbol index. Only the settled ones are set.
  std::vector<std::vector<uint64_t>> Addresses;
};

} // namespace outboard

#endif // OUTBOARD_LINK_IMAGE_PLAINRELOCATIONS_H
