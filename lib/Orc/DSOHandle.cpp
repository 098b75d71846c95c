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
  /// How many it takes, and how many the other does. The handle is the last.
  unsigned Given, Total;
  /// One of the executor's services, or else a function of libc's.
  ExecutorAddr RuntimeServices::*Service;
  StringRef Library;
};
} // namespace

/// Assumes that glibc has these entry points, as its libc_nonshared.a does.
/// test/embedding/libc-handlers.test checks it.
static constexpr Forwarder Forwarders[] = {
    {"atexit", 1, 3, &RuntimeServices::AtExit, {}},
    {"__cxa_atexit", 2, 3, &RuntimeServices::AtExit, {}},
    {"__cxa_thread_atexit", 2, 3, &RuntimeServices::AtThreadExit, {}},
    {"__cxa_thread_atexit_impl", 2, 3, &RuntimeServices::AtThreadExit, {}},
    {"on_exit", 2, 3, &RuntimeServices::OnExit, {}},
    {"at_quick_exit", 1, 2, nullptr, "__cxa_at_quick_exit"},
    {"pthread_atfork", 3, 4, nullptr, "__register_atfork"},
};

static Symbol &addHandle(LinkGraph &G, ExecutorAddr Table) {
  Block &Word = G.createMutableContentBlock(
      getSection(G, ".dso_handle", MemProt::Read), 8, ExecutorAddr(), 8, 0);
  support::endian::write64le(Word.getAlreadyMutableContent().data(),
                             Table.getValue());
  return G.addAnonymousSymbol(Word, 0, 8, false, /*IsLive=*/true);
}

static Symbol &calleeOf(LinkGraph &G, const Forwarder &Which,
                        const RuntimeServices &Services) {
  if (Which.Service)
    return G.addAbsoluteSymbol(orc::SymbolStringPtr(), Services.*Which.Service,
                               0, Linkage::Strong, Scope::Local,
                               /*IsLive=*/true);
  Symbol *Known = G.findExternalSymbolByName(G.intern(Which.Library));
  return Known ? *Known : G.addExternalSymbol(Which.Library, 0, false);
}

Symbol *defineDSOHandle(LinkGraph &G, const Target &Arch,
                        const RuntimeServices &Services, bool Always) {
  Symbol *Handle = Always ? &addHandle(G, Services.ExitHandlerTable) : nullptr;
  for (Symbol *Wanted : to_vector(G.external_symbols())) {
    StringRef Name = *Wanted->getName();
    const Forwarder *Found =
        find_if(Forwarders, [&](const Forwarder &F) { return F.Name == Name; });
    bool IsFunction = Found != std::end(Forwarders) &&
                      (!Found->Service || Services.*Found->Service);
    if (!IsFunction && Name != "__dso_handle")
      continue;
    if (!Handle)
      Handle = &addHandle(G, Services.ExitHandlerTable);
    Block &Content =
        IsFunction
            ? Arch.createForwarder(G,
                                   getSection(G, ".text.nonshared",
                                              MemProt::Read | MemProt::Exec),
                                   Found->Given, Found->Total, *Handle,
                                   calleeOf(G, *Found, Services))
            : Handle->getBlock();
    G.makeDefined(*Wanted, Content, 0, Content.getSize(), Linkage::Strong,
                  Scope::Local, /*IsLive=*/true);
  }
  return Handle;
}

} // namespace outboard
