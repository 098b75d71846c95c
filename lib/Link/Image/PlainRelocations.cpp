//===- PlainRelocations.cpp - Relocations that need no edge ---------------===//

#include "Link/Image/PlainRelocations.h"

#include "System/Parallel.h"
#include "System/Time.h"

using namespace llvm;
using namespace llvm::jitlink;

namespace outboard {

bool isSettled(const ObjectInGraph &Object, uint32_t Index) {
  const ObjectFile &File = *Object.File;
  const ELFSymbol &Raw = File.symbols()[Index];
  uint32_t Section = File.sectionOf(Index);
  const ELFSection &Header = File.sections()[Section];
  // A string may give way to its equal. One that lies outside its section is
  // left for GraphBuilder to report.
  return Object.Blocks[Section] && Raw.getType() != ELF::STT_GNU_IFUNC &&
         !(Header.sh_flags & (ELF::SHF_TLS | ELF::SHF_STRINGS)) &&
         Raw.st_value <= Object.Blocks[Section]->getSize();
}

PlainRelocations::PlainRelocations(LinkGraph &G)
    : G(G), Zero(G.addAbsoluteSymbol(orc::SymbolStringPtr(), {}, 0,
                                     Linkage::Strong, Scope::Local,
                                     /*IsLive=*/true)) {}

void PlainRelocations::index(ArrayRef<ObjectInGraph> All) {
  Objects = All;
  size_t Count = 0;
  for (const ObjectInGraph &Object : Objects)
    Count += Object.WithPlainRelocations.size();
  Sources.reserve(Count);
  for (auto [Position, Object] : enumerate(Objects))
    for (uint32_t Section : Object.WithPlainRelocations)
      Sources[Object.Blocks[Section]] = {uint32_t(Position),
                                         Object.File->relocations(Section)};
}

static std::vector<uint64_t> addressesOf(const ObjectInGraph &Object) {
  if (Object.WithPlainRelocations.empty())
    return {};
  const ObjectFile &File = *Object.File;
  std::vector<uint64_t> Addresses(Object.Symbols.size());
  for (uint32_t Index : Object.Settled.set_bits())
    Addresses[Index] =
        Index >= File.firstGlobal()
            ? Object.Symbols[Index]->getAddress().getValue()
            : Object.Blocks[File.sectionOf(Index)]->getAddress().getValue() +
                  File.symbols()[Index].st_value;
  return Addresses;
}

void PlainRelocations::findAddresses() {
  Addresses.resize(Objects.size());
  cantFail(
      forEachInParallel(Objects.size(), Sources.size() * 100ns, [&](size_t I) {
        Addresses[I] = addressesOf(Objects[I]);
        return Error::success();
      }));
}

std::optional<PlainRelocations::Failure>
PlainRelocations::apply(ArrayRef<Block *> Blocks) const {
  // In a loop of their own, the cache misses overlap.
  std::vector<Source> Found;
  Found.reserve(Blocks.size());
  for (Block *B : Blocks)
    __builtin_prefetch(
        Found.emplace_back(Sources.lookup(B)).Relocations.data());

  for (auto [B, From] : zip_equal(Blocks, Found)) {
    const ObjectInGraph &Object = Objects[From.Object];
    const Target &Arch = Object.File->target();
    for (const ELFRelocation &Relocation : From.Relocations) {
      RelocationInfo Type = Arch.describe(Relocation.getType(false));
      uint32_t Index = Relocation.getSymbol(false);
      if (!Object.isPlain(Type, Index))
        continue;
      Edge Passing(Type.EdgeKind, Relocation.r_offset, Zero,
                   Addresses[From.Object][Index] + Relocation.r_addend +
                       Type.Bias);
      if (!Arch.applyFixup(G, *B, Passing))
        return Failure{B, Relocation.r_offset, Object.Symbols[Index]};
    }
  }
  return std::nullopt;
}

} // namespace outboard
