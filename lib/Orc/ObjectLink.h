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
#include "Orc/Initializers.h"
#include "Orc/RuntimeServices.h"

#include "llvm/ADT/StringSet.h"

namespace outboard {

class ObjectLink {
public:
  explicit ObjectLink(RuntimeServices &Services) : Services(Services) {}
  /// Frees the thread-local storage.
  ~ObjectLink();

  /// Gives the graph to link. Without this, the passes serve a graph that was
  /// made elsewhere.
  llvm::Expected<std::unique_ptr<jitlink::LinkGraph>>
  read(llvm::MemoryBufferRef Object,
       std::shared_ptr<llvm::orc::SymbolStringPool> Names);

  /// \p InitializerSymbol may be null.
  void addPasses(jitlink::PassConfiguration &Passes,
                 llvm::orc::SymbolStringPtr InitializerSymbol);

  /// \name Once it is linked
  /// @{
  ObjectTables Tables;
  /// Has no Owner if there was no file.
  LoadedObject Loaded;
  /// The caller's to free, if it takes it.
  std::optional<RuntimeServices::ThreadLocalPlace> ThreadLocalPlace;
  /// @}

private:
  llvm::Error prepare(jitlink::LinkGraph &G,
                      const llvm::orc::SymbolStringPtr &InitializerSymbol);
  llvm::Error addTables(jitlink::LinkGraph &G);
  llvm::Error bindLibraryThreadLocals(jitlink::LinkGraph &G);
  void addActions(jitlink::LinkGraph &G);
  void notePlaces(jitlink::LinkGraph &G);

  RuntimeServices &Services;
  ObjectGraph Source;
  LinkContext Context{Target::host()};
  llvm::StringSet<> ExternalThreadLocals;

  jitlink::Symbol *Handle = nullptr;
};

} // namespace outboard

#endif // OUTBOARD_ORC_OBJECTLINK_H
