//===- LinkedObjects.h - What is linked, and who needs it -------*- C++ -*-===//
///
/// \file
/// ORC frees an object's memory with its tracker, whoever has been linked
/// against it. Here, as after dlclose(), a removed object loses its symbols at
/// once and its memory only when nothing that is left refers to it. The weak
/// symbols that others share stay defined until then, so that there is never a
/// second copy.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_ORC_LINKEDOBJECTS_H
#define OUTBOARD_ORC_LINKEDOBJECTS_H

#include "llvm/ExecutionEngine/JITLink/JITLinkMemoryManager.h"
#include "llvm/ExecutionEngine/Orc/Core.h"

#include <map>

namespace outboard {

class JITState;

/// One object, or one lazy module with all that has been compiled of it.
class LinkedObject : public std::enable_shared_from_this<LinkedObject> {
public:
  struct Definition {
    llvm::orc::SymbolStringPtr Name;
    llvm::orc::ExecutorSymbolDef Value;
    uint64_t Size;
  };

  /// \name These are set before it is shared
  /// @{
  llvm::orc::JITDylibSP Home;
  std::string Name;
  /// For a lazy module: where its code is linked, the symbols that it has in
  /// its home, and what compiles all the rest.
  llvm::orc::JITDylibSP Bodies;
  llvm::orc::SymbolFlagsMap Offered;
  /// Its weak definitions that had lost to another's.
  llvm::orc::SymbolNameVector Lost;
  llvm::orc::SymbolStringPtr Initializer;
  std::function<void()> CompileAll;
  /// Whether its first call is to do that.
  bool IsCompiledAtOnce = false;
  /// @}

private:
  friend class LinkedObjects;

  enum class Stage { Live, Removed, Freed };
  Stage Now = Stage::Live;
  bool IsEmitted = false;
  llvm::orc::ResourceKey Owner = 0;
  unsigned Pins = 0;
  /// With the names by which it refers to each.
  llvm::SmallDenseMap<LinkedObject *, llvm::orc::SymbolNameVector, 1> Uses;
  llvm::SmallPtrSet<LinkedObject *, 1> Users;
  /// Once it is removed, the variables that unlinked inputs share.
  llvm::orc::SymbolNameVector Awaited;

  llvm::SmallVector<llvm::orc::ExecutorAddr, 4> Starts;
  std::vector<Definition> Definitions;
  llvm::SmallVector<llvm::orc::ExecutorAddr, 1> Handles;
  std::vector<std::shared_ptr<void>> Held;
  std::vector<llvm::jitlink::JITLinkMemoryManager::FinalizedAlloc> Memory;
};

/// Thread-safe. It takes no other lock under its own.
class LinkedObjects final : public llvm::orc::ResourceManager {
public:
  using Address = llvm::orc::ExecutorAddr;
  using Ref = std::shared_ptr<LinkedObject>;
  using Allocation = llvm::jitlink::JITLinkMemoryManager::FinalizedAlloc;

  LinkedObjects(JITState &State) : State(State) {}

  /// Gives \p New to that link's tracker.
  llvm::Error add(Ref New, llvm::orc::MaterializationResponsibility &MR);
  /// The lazy module whose code goes into \p JD, if there is one.
  Ref findByBodies(llvm::orc::JITDylib &JD);

  /// \name As a link goes on
  /// @{
  void place(LinkedObject &Object,
             llvm::ArrayRef<llvm::orc::ExecutorAddrRange> Ranges,
             std::vector<LinkedObject::Definition> Definitions);
  /// That memory has been abandoned.
  void unplace(LinkedObject &Object,
               llvm::ArrayRef<llvm::orc::ExecutorAddrRange> Ranges);
  /// False if what lies at \p Value is being freed.
  bool bind(LinkedObject &User, const llvm::orc::SymbolStringPtr &Name,
            Address Value);
  /// \p Thing is let go just before the object's memory is freed.
  void hold(LinkedObject &Object, std::shared_ptr<void> Thing);
  /// Leaves it to the caller if the object is gone.
  void keep(LinkedObject &Object, Allocation &Memory);
  /// Gives its owner, or zero if it has been removed. Needs the session's lock.
  llvm::orc::ResourceKey emitted(LinkedObject &Object, Address Handle);
  /// A resolver may call whatever its object is bound to. False if all that is
  /// there already; otherwise \p Slots wait for takeResolvable().
  bool deferResolvers(Ref Object, llvm::orc::ExecutorAddrRange Slots);
  using Resolvers = std::pair<Ref, llvm::orc::ExecutorAddrRange>;
  std::vector<Resolvers> takeResolvable();
  /// Its link has failed.
  void discard(LinkedObject &Object);
  /// @}

  struct Place {
    Ref Object;
    Address Start;
    /// What covers the address. A symbol of the object's alone has no name.
    LinkedObject::Definition Symbol;
  };
  Place describe(Address At);
  Ref find(Address At);

  /// Keeps it in memory for as long as the result lasts.
  std::shared_ptr<void> pin(Ref Object);
  bool isFreed(const LinkedObject &Object);

  /// The session has ended, and its memory has gone with it.
  void close();

  llvm::Error handleRemoveResources(llvm::orc::JITDylib &JD,
                                    llvm::orc::ResourceKey Owner) override;
  void handleTransferResources(llvm::orc::JITDylib &JD,
                               llvm::orc::ResourceKey To,
                               llvm::orc::ResourceKey From) override;

private:
  using Guard = std::unique_lock<std::mutex>;
  using Stage = LinkedObject::Stage;

  /// These three need the lock.
  static bool hasAllThatItUses(LinkedObject &Object);
  LinkedObject *findLocked(Address At) const;
  std::vector<Ref> collect(llvm::ArrayRef<Ref> From);

  /// Gives their memory.
  std::vector<Allocation> free(llvm::ArrayRef<Ref> Garbage);
  void freeInBackground(llvm::ArrayRef<Ref> Garbage);
  void keepForSharers(const Ref &Object);
  void retire(LinkedObject &Object);
  void sweepNames(size_t Removed);

  JITState &State;
  std::mutex Mutex;
  llvm::DenseMap<LinkedObject *, Ref> All;
  llvm::DenseMap<llvm::orc::ResourceKey, llvm::SmallVector<Ref, 1>> ByOwner;
  llvm::DenseMap<llvm::orc::JITDylib *, Ref> ByBodies;
  /// From each range's start to its end.
  std::map<Address, std::pair<Address, LinkedObject *>> ByAddress;
  std::vector<Resolvers> Deferred;
  size_t RemovalsSinceSweep = 0;
};

} // namespace outboard

#endif // OUTBOARD_ORC_LINKEDOBJECTS_H
