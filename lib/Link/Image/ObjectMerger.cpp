//===- ObjectMerger.cpp - A program's objects, in one graph ---------------===//

#include "Link/Image/ObjectMerger.h"

#include "Link/Image/PlainRelocations.h"
#include "System/Parallel.h"
#include "System/Time.h"

using namespace llvm;
using namespace llvm::jitlink;

namespace outboard {

Error ObjectMerger::follow(Resolution &Link) {
  // The startup code and the default libraries add a few.
  Objects.reserve(Link.options().Inputs.size() + 16);
  Error Unread = Error::success();
  Follower Behind;
  Error Unresolved = Link.run([&](const InputObject &Object) {
    Behind.add(Object.File->sections().size() * 80ns, [&] {
      Unread = joinErrors(std::move(Unread), addSections(Object));
    });
  });
  Behind.finish();
  return joinErrors(std::move(Unresolved), std::move(Unread));
}

Error ObjectMerger::addSections(const InputObject &Object) {
  ObjectInGraph &InGraph = Objects.emplace_back();
  if (Error Err =
          Builder.addSections(*Object.File, Object.Discarded).moveInto(InGraph))
    return Err;
  InGraph.Settled.resize(InGraph.Symbols.size());
  const ObjectFile &File = *Object.File;
  for (auto [Index, Raw] : enumerate(File.symbols())) {
    if (!isSettled(InGraph, Index))
      continue;
    InGraph.Settled.set(Index);
    // This thread has the time, and nearly all of these will be needed: a
    // global's for its name, and that of a code section for its unwind record.
    if (Index >= File.firstGlobal() ||
        (Raw.getType() == ELF::STT_SECTION &&
         (File.sections()[File.sectionOf(Index)].sh_flags &
          ELF::SHF_EXECINSTR)))
      InGraph.Symbols[Index] = cantFail(Builder.define(InGraph, Index));
  }
  return Error::success();
}

Error ObjectMerger::connect(const SymbolTable &Names) {
  Globals.resize(Names.symbols().size());
  Settled.resize(Globals.size());
  for (auto [Object, InGraph] : zip_equal(Names.objects(), Objects)) {
    uint32_t Index = Object.File->firstGlobal();
    for (const GlobalSymbol *Global : Object.Globals) {
      if (!Globals[Global->Id])
        if (Error Err = addGlobal(*Global))
          return Err;
      InGraph.Settled[Index] = Settled[Global->Id];
      InGraph.Symbols[Index++] = Globals[Global->Id];
    }
    if (Error Err = Builder.addRelocations(InGraph))
      return Err;
  }
  return Error::success();
}

Error ObjectMerger::addGlobal(const GlobalSymbol &Global) {
  Symbol *&InGraph = Globals[Global.Id];
  if (Global.isDefinedByProgram()) {
    const ObjectInGraph &Owner = Objects[Global.Object->Id];
    if (Owner.Settled[Global.Index]) {
      InGraph = Owner.Symbols[Global.Index];
      // A call to that one is rewritten with the access before it.
      Settled[Global.Id] = Global.Name != "__tls_get_addr";
      return Error::success();
    }
    if (Global.State != GlobalSymbol::Common)
      return Builder.define(Owner, Global.Index).moveInto(InGraph);
    InGraph =
        &Builder.defineCommon(Owner, Global.Index, Global.CommonAlignment);
    return Error::success();
  }

  InGraph = Builder.findReserved(Global.Name);
  if (InGraph)
    return Error::success();
  const ELFSymbol *Shared =
      Global.State == GlobalSymbol::Shared ? Global.Import.Symbol : nullptr;
  InGraph = &G.addExternalSymbol(
      Global.Name, Shared ? uint64_t(Shared->st_size) : 0, !Global.IsRequired);
  InGraph->setCallable(
      Shared &&
      is_contained({ELF::STT_FUNC, ELF::STT_GNU_IFUNC}, Shared->getType()));
  return Error::success();
}

} // namespace outboard
