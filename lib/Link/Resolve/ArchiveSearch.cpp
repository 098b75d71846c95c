//===- ArchiveSearch.cpp - Taking members from an archive -----------------===//

#include "Link/Resolve/ArchiveSearch.h"

#include <queue>

using namespace llvm;

namespace outboard {

Error ArchiveSearch::readIndex() {
  Expected<std::vector<Archive::IndexEntry>> Entries = Source.readIndex();
  if (!Entries)
    return Entries.takeError();
  Index = std::move(*Entries);
  FirstEntry.reserve(Index.size());
  NextEntry.resize(Index.size());
  for (uint32_t Entry = Index.size(); Entry-- > 0;) {
    // Keeps a corrupt offset from being one of DenseSet's reserved keys.
    Index[Entry].Member = std::min<uint64_t>(Index[Entry].Member, INT64_MAX);
    auto First =
        FirstEntry
            .try_emplace(hashed(withoutDefaultVersion(Index[Entry].Symbol)),
                         NoEntry)
            .first;
    NextEntry[Entry] = std::exchange(First->second, Entry);
  }
  return Error::success();
}

Expected<std::unique_ptr<ObjectFile>>
ArchiveSearch::open(Archive::MemberId Member) {
  Expected<MemoryBufferRef> Bytes = Source.open(Member);
  if (!Bytes)
    return Bytes.takeError();
  return Compiler.objectOf(*Bytes);
}

static bool isMissing(const GlobalSymbol &Symbol) {
  return Symbol.State == GlobalSymbol::Undefined ||
         Symbol.State == GlobalSymbol::Common;
}

/// Only a real variable is reason to replace a common symbol.
static bool definesVariable(const ObjectFile &Object, StringRef Name) {
  for (uint32_t I = Object.firstGlobal(); I < Object.symbols().size(); ++I) {
    const ELFSymbol &Symbol = Object.symbols()[I];
    if (Object.sectionOf(I) && Symbol.getBinding() != ELF::STB_WEAK &&
        Symbol.getType() != ELF::STT_FUNC && Object.symbolName(I) == Name)
      return true;
  }
  return false;
}

Error ArchiveSearch::takeNeeded(SymbolTable &Symbols) {
  struct Visit {
    uint32_t Sweep;
    uint32_t Entry;
    const GlobalSymbol *Symbol;
    bool operator<(const Visit &Other) const {
      return std::tie(Sweep, Entry) > std::tie(Other.Sweep, Other.Entry);
    }
  };
  std::priority_queue<Visit> Queue;

  for (Visit Now = {};;) {
    for (; WantedSeen < Symbols.wanted().size(); ++WantedSeen) {
      const GlobalSymbol *Symbol = Symbols.wanted()[WantedSeen];
      if (!isMissing(*Symbol))
        continue;
      if (Index.empty())
        if (Error Err = readIndex())
          return Err;
      for (uint32_t Entry =
               FirstEntry.lookup_or({Symbol->Name, Symbol->Hash}, NoEntry);
           Entry != NoEntry; Entry = NextEntry[Entry])
        Queue.push({Now.Sweep + (Entry < Now.Entry), Entry, Symbol});
    }
    if (Queue.empty())
      return Error::success();

    Now = Queue.top();
    Queue.pop();
    Archive::MemberId Member = Index[Now.Entry].Member;
    if (!isMissing(*Now.Symbol) || Taken.contains(Member))
      continue;
    Expected<std::unique_ptr<ObjectFile>> Object = open(Member);
    if (!Object)
      return Object.takeError();
    if (Now.Symbol->State == GlobalSymbol::Common &&
        !definesVariable(**Object, Now.Symbol->Name))
      continue;
    Taken.insert(Member);
    Symbols.addObject(std::move(*Object));
  }
}

Error ArchiveSearch::takeAll(SymbolTable &Symbols) {
  Expected<std::vector<Archive::MemberId>> Members = Source.members();
  if (!Members)
    return Members.takeError();
  for (Archive::MemberId Member : *Members) {
    Expected<std::unique_ptr<ObjectFile>> Object = open(Member);
    if (!Object)
      return Object.takeError();
    Taken.insert(Member);
    Symbols.addObject(std::move(*Object));
  }
  return Error::success();
}

} // namespace outboard
