//===- InstrumentedLookup.cpp - A wait that TSan can see ------------------===//
///
/// \file
/// LLVM isn't instrumented, so when its blocking lookup takes a result from
/// another thread, by atomics, ThreadSanitizer sees a race with all that the
/// thread has done. Under that sanitizer these definitions take its place, so
/// that nothing need be suppressed.
///
//===----------------------------------------------------------------------===//

#include "llvm/ExecutionEngine/Orc/Core.h"

#include <condition_variable>
#include <sanitizer/common_interface_defs.h>

using namespace llvm;
using namespace llvm::orc;

/// A suppression is matched by name, so the first race that needs one starts a
/// symbolizer, which stays. A test that counts descriptors mustn't see it come.
[[gnu::constructor]] static void startSymbolizer() {
  char Name[64];
  __sanitizer_symbolize_pc(__builtin_return_address(0), "%f", Name,
                           sizeof(Name));
}

/// Gives what \p Start passes to its argument, on any thread.
template <typename T, typename Fn> static Expected<T> await(Fn Start) {
  std::mutex Mutex;
  std::condition_variable Answered;
  std::optional<Expected<T>> Answer;
  Start([&](Expected<T> Found) {
    std::lock_guard Lock(Mutex);
    Answer.emplace(std::move(Found));
    Answered.notify_one();
  });
  std::unique_lock Lock(Mutex);
  Answered.wait(Lock, [&] { return Answer.has_value(); });
  return std::move(*Answer);
}

Expected<SymbolMap> ExecutionSession::lookup(
    const JITDylibSearchOrder &Order, SymbolLookupSet Names, LookupKind Kind,
    SymbolState Goal, RegisterDependenciesFunction OnDependencies) {
  return await<SymbolMap>([&](auto Deliver) {
    lookup(Kind, Order, std::move(Names), Goal, Deliver,
           std::move(OnDependencies));
  });
}

Expected<SymbolFlagsMap>
ExecutionSession::lookupFlags(LookupKind Kind, JITDylibSearchOrder Order,
                              SymbolLookupSet Names) {
  return await<SymbolFlagsMap>([&](auto Deliver) {
    lookupFlags(Kind, std::move(Order), std::move(Names), Deliver);
  });
}

/// LLVM's own call one another directly, and not by name.
Expected<ExecutorSymbolDef>
ExecutionSession::lookup(const JITDylibSearchOrder &Order, SymbolStringPtr Name,
                         SymbolState Goal) {
  Expected<SymbolMap> Found =
      lookup(Order, SymbolLookupSet(Name), LookupKind::Static, Goal);
  if (!Found)
    return Found.takeError();
  return Found->at(Name);
}

Expected<ExecutorSymbolDef> ExecutionSession::lookup(ArrayRef<JITDylib *> Order,
                                                     SymbolStringPtr Name,
                                                     SymbolState Goal) {
  return lookup(makeJITDylibSearchOrder(Order), std::move(Name), Goal);
}

Expected<ExecutorSymbolDef> ExecutionSession::lookup(ArrayRef<JITDylib *> Order,
                                                     StringRef Name,
                                                     SymbolState Goal) {
  return lookup(Order, intern(Name), Goal);
}
