//===- DirectImports.cpp - Bringing a library's symbols within reach ------===//

#include "Link/Image/DirectImports.h"

#include "Support/Demangle.h"
#include "Support/Error.h"

using namespace llvm;
using namespace llvm::jitlink;
using orc::ExecutorAddr;
using orc::MemProt;

namespace outboard {

static void defineAt(LinkGraph &G, Symbol &External, Block &B) {
  // Blocks stay in the order in which they were made.
  B.setAddress(ExecutorAddr(B.getSection().blocks_size() * B.getAlignment()));
  G.makeDefined(External, B, 0, B.getSize(), Linkage::Strong, Scope::Default,
                /*IsLive=*/true);
}

/// Gives the symbol for the function itself.
static Symbol &addStandIn(LinkGraph &G, const Target &Arch, Symbol &Function) {
  Symbol &Real = G.addExternalSymbol(("real " + *Function.getName()).str(), 0,
                                     /*IsWeaklyReferenced=*/false);
  Symbol &Pointer =
      createPointer(G, Arch, getSection(G, ".got.direct", MemProt::Read), Real);
  Section &Code = getSection(G, ".plt.direct", MemProt::Read | MemProt::Exec);
  Block &Jump = Arch.createJump(G, Code, Pointer);
  // An odd pointer to a member function would mean a virtual one.
  Jump.setAlignment(PointerSize);
  defineAt(G, Function, Jump);
  return Real;
}

static Expected<Block *> makeRoom(LinkGraph &G, const GlobalSymbol &Variable) {
  const ELFSymbol &Theirs = Variable.definition();
  // Its library would go on using the original.
  bool IsProtected = Theirs.getVisibility() == ELF::STV_PROTECTED;
  if (IsProtected || !Theirs.st_size || Theirs.st_size > ObjectFile::MaxSize)
    return makeError("cannot copy " + displayName(Variable.Name) + " from " +
                     Variable.Library->name() + ", where it " +
                     (IsProtected ? "is protected" : "has no proper size") +
                     "; rebuild the code that uses it with -fPIC");
  ArrayRef<ELFSection> Sections = Variable.Library->sections();
  uint64_t Limit = Theirs.st_shndx < Sections.size()
                       ? Sections[Theirs.st_shndx].sh_addralign
                       : uint64_t(0);
  return &G.createZeroFillBlock(
      getSection(G, ".bss.copies", MemProt::Read | MemProt::Write),
      Theirs.st_size, ExecutorAddr(),
      MinAlign(Theirs.st_value, Limit | ObjectFile::MaxAlignment), 0);
}

Expected<DirectImports> defineDirectImports(LinkGraph &G, const Target &Arch,
                                            const SymbolTable &Names,
                                            ArrayRef<Symbol *> Globals) {
  DenseSet<const Symbol *> IsDirect;
  for (const Block *B : G.blocks())
    for (const Edge &E : B->edges())
      if (E.getTarget().isExternal() && Arch.needsNearAddress(E))
        IsDirect.insert(&E.getTarget());

  DirectImports Result;
  DenseMap<std::pair<const SharedLibrary *, uint64_t>, Block *> Copies;
  for (const GlobalSymbol &Global : Names.symbols()) {
    Symbol *InGraph = Globals[Global.Id];
    if (Global.State != GlobalSymbol::Shared || !IsDirect.contains(InGraph) ||
        Global.isThreadLocal() || Global.definition().isAbsolute())
      continue;
    if (InGraph->isCallable()) {
      Result.Functions[&Global] = &addStandIn(G, Arch, *InGraph);
      continue;
    }

    uint64_t Original = Global.definition().st_value;
    Block *&Copy = Copies[{Global.Library, Original}];
    if (!Copy) {
      if (Error Err = makeRoom(G, Global).moveInto(Copy))
        return Err;
      Result.Variables.push_back(&Global);
      // libc itself may use another name, as it does for environ.
      Global.Library->forEachDefinition(
          [&](StringRef Name, const ELFSymbol &Other) {
            const GlobalSymbol *Known = Names.find(Name);
            if (Other.st_value == Original &&
                Other.getType() == Global.definition().getType() &&
                !(Known && Known->isDefinedByProgram()))
              Result.VariableNames[Name] = InGraph;
          });
    }
    defineAt(G, *InGraph, *Copy);
  }
  return Result;
}

} // namespace outboard
