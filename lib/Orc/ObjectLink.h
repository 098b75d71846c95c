//===- ObjectLink.h - One object's way into the executor --------*- C++ -*-===//
///
/// \file
/// The passes of lib/Link, fitted into JITLink's phases. Whatever the executor
/// must be told about the object rides on its memory, as an allocation action,
/// so adding it takes one round trip and removing it another.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_ORC_OBJECTLINK_H
#define OUTBOARD_ORC_OBJECTLINK_H

#include "Link/Passes/GraphBuilder.h"
#include "Link/Passes/Passes.h"
#include "Orc/JITState.h"
#include "Orc/Outliers.h"

#include "llvm/ADT/StringSet.h"

namespace outboard {

class ObjectLink {
public:
  ObjectLink(JITState &State, llvm::orc::MaterializationResponsibility &MR,
             LinkedObjects::Ref Own);
  /// Frees the thread-local storage.
  ~ObjectLink();

  /// Gives the graph to link. Without this, the passes serve a graph that was
  /// made elsewhere.
  llvm::Expected<std::unique_ptr<jitlink::LinkGraph>>
  read(llvm::MemoryBufferRef Object,
       std::shared_ptr<llvm::orc::SymbolStringPool> Names);

  /// Has \p Layer make the link anew if it fails. Call it after read().
  void allowRetry(llvm::orc::ObjectLayer &Layer);

  void addPasses(jitlink::PassConfiguration &Passes);
  /// One of these two comes last. An error of theirs has LinkErrors::tag().
  llvm::Error emitted();
  llvm::Error failed();

  LinkedObject &object() const { return *Own; }
  HeldTracker holdTracker() const { return HeldTracker(MR); }
  /// Runs once the graph has its addresses, if it is set.
  std::function<void()> OnAllocated;

private:
  llvm::Error prepare(jitlink::LinkGraph &G);
  void tieTogether(jitlink::LinkGraph &G);
  void publish(jitlink::LinkGraph &G);
  llvm::Error bindExternals(jitlink::LinkGraph &G);
  llvm::Error checkReach();
  llvm::Error applyOwnFixups(jitlink::LinkGraph &G);
  llvm::Error addTables(jitlink::LinkGraph &G);
  llvm::Error bindLibraryThreadLocals(jitlink::LinkGraph &G);
  void addActions(jitlink::LinkGraph &G);
  void notePlaces(jitlink::LinkGraph &G);
  llvm::Error finish();

  JITState &State;
  RuntimeServices &Services = *State.Services;
  llvm::orc::MaterializationResponsibility &MR;
  const LinkedObjects::Ref Own;
  /// These three may be null.
  const std::shared_ptr<Input> Summary;
  llvm::orc::SymbolStringPtr InitializerSymbol;
  std::shared_ptr<Retries::Attempt> Attempt;

  ObjectGraph Source;
  LinkContext Context{*Services.Arch};
  llvm::StringSet<> ExternalThreadLocals;

  Outliers Elsewhere{State, *Own};
  jitlink::Symbol *Handle = nullptr;
  bool SetsSignalHandlers = false;

  llvm::SmallVector<llvm::orc::ExecutorAddrRange, 4> Ranges;
  ObjectTables Tables;
  /// Has no Owner if there was no file.
  LoadedObject Loaded;
  std::optional<RuntimeServices::ThreadLocalPlace> ThreadLocalPlace;
};

} // namespace outboard

#endif // OUTBOARD_ORC_OBJECTLINK_H
