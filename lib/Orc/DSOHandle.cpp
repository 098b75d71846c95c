//===- DSOHandle.cpp - An object's own __dso_handle -----------------------===//

#include "Orc/DSOHandle.h"

using namespace llvm;
using namespace llvm::jitlink;
using orc::ExecutorAddr;
using orc::MemProt;

namespace outboard {

namespace {
/// A function that passes its arguments on to another, with the handle added.
struct Forwarder {
  StringRef Name;
  /// Code that ends in `lea handle(%rip), %reg`, without the field.
  StringRef Prelude;
  /// One of the executor's services, or else a function of libc's.
  ExecutorAddr RuntimeServices::*Service;
  StringRef Library;
};
} // namespace

static constexpr StringRef AsSecond = "\x48\x8d\x35", AsThird = "\x48\x8d\x15",
                           AsFourth = "\x48\x8d\x0d",
                           NullAndThird = "\x31\xf6\x48\x8d\x15";

static constexpr Forwarder Forwarders[] = {
    {"atexit", NullAndThird, &RuntimeServices::AtExit, {}},
    {"__cxa_atexit", AsThird, &RuntimeServices::AtExit, {}},
    {"__cxa_thread_atexit", AsThird, &RuntimeServices::AtThreadExit, {}},
    {"__cxa_thread_atexit_impl", AsThird, &RuntimeServices::AtThreadExit, {}},
    {"at_quick_exit", AsSecond, nullptr, "__cxa_at_quick_exit"},
    {"pthread_atfork", AsFourth, nullptr, "__register_atfork"},
};

static Symbol &addHandle(LinkGraph &G, ExecutorAddr Table) {
  Block &Word = G.createMutableContentBlock(
      getSection(G, ".dso_handle", MemProt::Read), 8, ExecutorAddr(), 8, 0);
  support::endian::write64le(Word.getAlreadyMutableContent().data(),
                             Table.getValue());
  return G.addAnonymousSymbol(Word, 0, 8, false, /*IsLive=*/true);
}

static Symbol &targetOf(LinkGraph &G, const Forwarder &Which,
                        const RuntimeServices &Services) {
  if (Which.Service)
    return G.addAbsoluteSymbol(orc::SymbolStringPtr(), Services.*Which.Service,
                               0, Linkage::Strong, Scope::Local,
                               /*IsLive=*/true);
  Symbol *Known = G.findExternalSymbolByName(G.intern(Which.Library));
  return Known ? *Known : G.addExternalSymbol(Which.Library, 0, false);
}

static Block &addCode(LinkGraph &G, StringRef Prelude, Symbol &Handle,
                      Symbol &Target) {
  constexpr size_t Field = 4;
  constexpr char Jump = '\xe9';
  Block &Code = G.createMutableContentBlock(
      getSection(G, ".text.nonshared", MemProt::Read | MemProt::Exec),
      Prelude.size() + Field + 1 + Field, ExecutorAddr(), 1, 0);
  copy(Prelude, Code.getAlreadyMutableContent().data())[Field] = Jump;
  Code.addEdge(x86_64::PCRel32, Prelude.size(), Handle, 0);
  Code.addEdge(x86_64::BranchPCRel32, Code.getSize() - Field, Target, 0);
  return Code;
}

Symbol *defineDSOHandle(LinkGraph &G, const RuntimeServices &Services) {
  Symbol *Handle = nullptr;
  for (Symbol *Wanted : to_vector(G.external_symbols())) {
    StringRef Name = *Wanted->getName();
    const Forwarder *Found =
        find_if(Forwarders, [&](const Forwarder &F) { return F.Name == Name; });
    bool IsFunction = Found != std::end(Forwarders);
    if (!IsFunction && Name != "__dso_handle")
      continue;
    if (!Handle)
      Handle = &addHandle(G, Services.ExitHandlerTable);
    Block &Content = IsFunction ? addCode(G, Found->Prelude, *Handle,
                                          targetOf(G, *Found, Services))
                                : Handle->getBlock();
    G.makeDefined(*Wanted, Content, 0, Content.getSize(), Linkage::Strong,
                  Scope::Local, /*IsLive=*/true);
  }
  return Handle;
}

} // namespace outboard
