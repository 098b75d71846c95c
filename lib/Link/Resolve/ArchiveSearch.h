//===- ArchiveSearch.h - Taking members from an archive ---------*- C++ -*-===//
///
/// \file
/// The order in which members join a program is the order of their
/// constructors, so it must be GNU ld's. That linker sweeps the archive's index
/// from first entry to last, takes a member when it meets a symbol that is
/// missing, and sweeps again until nothing changes. A chain of members that
/// each need an earlier one costs a sweep apiece, which is quadratic.
///
/// This visits the same entries in the same order, and only those: each missing
/// symbol is queued by the sweep that would meet it and its place in the index.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_RESOLVE_ARCHIVESEARCH_H
#define OUTBOARD_LINK_RESOLVE_ARCHIVESEARCH_H

#include "Link/Input/Archive.h"
#include "Link/Resolve/CodeGenerator.h"
#include "Link/Resolve/SymbolTable.h"

namespace outboard {

class ArchiveSearch {
public:
  ArchiveSearch(const Archive &Source, CodeGenerator &Compiler)
      : Source(Source), Compiler(Compiler) {}

  llvm::StringRef name() const { return Source.name(); }

  /// Adds the members that define missing symbols. May be repeated.
  llvm::Error takeNeeded(SymbolTable &Symbols);

  /// Adds every member, as for --whole-archive.
  llvm::Error takeAll(SymbolTable &Symbols);

  /// Whether the index lists Name. False until a search has read the index.
  bool defines(llvm::StringRef Name) const {
    return FirstEntry.contains(hashed(Name));
  }

private:
  llvm::Error readIndex();
  llvm::Expected<std::unique_ptr<ObjectFile>> open(Archive::MemberId Member);

  static constexpr uint32_t NoEntry = ~uint32_t(0);

  Archive Source;
  CodeGenerator &Compiler;
  std::vector<Archive::IndexEntry> Index;
  /// The entries for one name form a list, in index order.
  llvm::DenseMap<llvm::CachedHashStringRef, uint32_t> FirstEntry;
  std::vector<uint32_t> NextEntry;
  llvm::DenseSet<Archive::MemberId> Taken;
  /// How much of SymbolTable::wanted has been looked up here.
  size_t WantedSeen = 0;
};

} // namespace outboard

#endif // OUTBOARD_LINK_RESOLVE_ARCHIVESEARCH_H
