//===- Initializers.h - Constructors that are due ---------------*- C++ -*-===//
///
/// \file
/// An object that has constructors passes through three states. It is *awaited*
/// from when it is added, by its initializer symbol alone; *linked* once it has
/// been emitted, which brings its tables; and *done* when they have run. That
/// last is a fact about a process, and so rolls back with a restore.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_ORC_INITIALIZERS_H
#define OUTBOARD_ORC_INITIALIZERS_H

#include "Controller/ExecutorProcess.h"
#include "Link/Passes/InitializerOrder.h"

#include "llvm/ExecutionEngine/Orc/Core.h"

#include <set>

namespace outboard {

/// What one linked object wants run.
struct ObjectTables {
  /// Where each pointer to a function is.
  using Slots = std::vector<Prioritized<llvm::orc::ExecutorAddr>>;

  Slots Constructors, Destructors;
  /// What its exit handlers are registered under, if it can have any.
  llvm::orc::ExecutorAddr Handle;
};

/// Thread-safe. Only the first three members use the ExecutionSession, so the
/// rest may be called under its lock.
class Initializers {
public:
  using JITDylib = llvm::orc::JITDylib;
  using ResourceKey = llvm::orc::ResourceKey;

  using ProcessRef = std::shared_ptr<ExecutorProcess>;
  /// Counts the objects in the order in which they were added.
  using ObjectID = uint64_t;

  /// What has been run for one object.
  struct Progress {
    bool IsConstructed = false, IsDestroyed = false;
  };

  /// What has been run in one process.
  struct Snapshot {
    llvm::DenseMap<ObjectID, Progress> Objects;
    std::set<JITDylib *> Roots;
    uint64_t RunsBegun = 0;
  };

  explicit Initializers(ProcessRef Process) : Process(std::move(Process)) {}

  /// An object that fails to link is reported once, and holds up no other.
  /// \p Prepare runs when all that are awaited have been linked, and may lead
  /// to more.
  llvm::Error initialize(
      JITDylib &Root,
      llvm::function_ref<llvm::Error(llvm::ArrayRef<llvm::orc::JITDylibSP>)>
          Prepare);
  llvm::Error deinitialize(JITDylib &Root);
  /// Runs the constructors of the objects that have come unasked into what has
  /// been initialised, as an archive's members do.
  llvm::Error initializeUnasked();
  bool hasUnasked();

  void await(JITDylib &JD, ResourceKey Owner, llvm::orc::SymbolStringPtr Name,
             bool IsUnasked);
  /// Its link has been undone. Once those symbols exist, initialize() tries
  /// again.
  void noteMissing(JITDylib &JD, const llvm::orc::SymbolStringPtr &Name,
                   llvm::orc::SymbolNameVector Missing);
  /// Its place in link order, whether or not it is awaited.
  ObjectID orderOf(JITDylib &JD, const llvm::orc::SymbolStringPtr &Name);
  /// \p Name may be null.
  void addLinked(JITDylib &JD, ResourceKey Owner,
                 const llvm::orc::SymbolStringPtr &Name, ObjectTables Tables);
  void remove(JITDylib &JD, ResourceKey Owner);
  void transfer(JITDylib &JD, ResourceKey To, ResourceKey From);
  void forget(JITDylib &JD);

  /// \name For checkpoints
  /// @{
  /// Nothing while some are being run.
  std::optional<Snapshot> save();
  bool hasRunSince(const Snapshot &Earlier);
  void rewind(const Snapshot &To, ProcessRef Successor);
  std::vector<llvm::orc::ExecutorAddr>
  constructorsRunSince(const Snapshot &Then);
  /// @}

private:
  class Run;

  struct Object {
    llvm::orc::SymbolStringPtr Name;
    ObjectTables Tables;
    Progress Done;
    /// Its constructors first ran with those of others that have the same
    /// number, after those with a lower one. They keep that order ever after.
    uint64_t Batch = 0;
    llvm::orc::SymbolNameVector Missing;
    bool WasReported = false;
  };

  struct Dylib {
    std::map<ObjectID, Object> Objects;
    /// Those whose symbol has yet to be looked up, and those that may now run.
    std::set<ObjectID> Awaited, Due;
    /// Those whose lookup has failed, and those for initializeUnasked().
    std::set<ObjectID> Failed, Unasked;
    llvm::DenseMap<llvm::orc::SymbolStringPtr, ObjectID> ByName;
    llvm::DenseMap<ResourceKey, llvm::SmallVector<ObjectID, 1>> ByOwner;

    void erase(ObjectID ID);
  };

  ObjectID idFor(const JITDylib &JD, const llvm::orc::SymbolStringPtr &Name);
  enum class Selection { All, Unasked };
  /// False if none was awaited. Adds any failure to \p Errors.
  bool linkNext(llvm::ArrayRef<llvm::orc::JITDylibSP> Order, Selection Which,
                llvm::Error &Errors);
  void awaitMended(JITDylib &JD);
  llvm::Error runDue(JITDylib &Root,
                     llvm::ArrayRef<llvm::orc::JITDylibSP> Order,
                     Selection Which);

  std::mutex Mutex;
  ProcessRef Process;
  uint64_t LastBatch = 0, RunsBegun = 0, RunsEnded = 0;
  ObjectID NextID = 0;
  bool HasUnasked = false;
  std::map<JITDylib *, Dylib> Dylibs;
  /// What initialize() has been given, and deinitialize() hasn't since.
  std::set<JITDylib *> Roots;
};

} // namespace outboard

#endif // OUTBOARD_ORC_INITIALIZERS_H
