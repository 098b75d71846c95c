//===- Code.h - What has been added to an executor --------------*- C++ -*-===//

#ifndef OUTBOARD_C_CODE_H
#define OUTBOARD_C_CODE_H

#include "Link/Resolve/IRCompiler.h"
#include "outboard/LLJIT.h"

#include "llvm/Support/Chrono.h"

#include <map>
#include <set>

namespace outboard::capi {

/// An LLJIT, with modules of every kind and constructors that run by
/// themselves. Thread-safe.
class Code {
public:
  using ModuleID = uint64_t;

  struct Symbol {
    llvm::orc::ExecutorAddr Address;
    /// Set once its module has been removed.
    std::shared_ptr<const std::atomic<bool>> IsRemoved;
  };

  static llvm::Expected<std::unique_ptr<Code>>
  create(std::unique_ptr<RemoteExecutor> Remote, std::string Optimization);
  ~Code();

  RemoteExecutor &remote() const { return Remote; }

  /// \name Modules
  /// @{
  llvm::Expected<ModuleID> addFile(llvm::StringRef Path);
  llvm::Expected<ModuleID> addContents(llvm::MemoryBufferRef File);
  llvm::Expected<ModuleID> addIR(llvm::MemoryBufferRef File);
  llvm::Expected<ModuleID> addLibrary(const std::string &Name);
  llvm::Error remove(ModuleID ID);
  /// It will never be removed.
  void release(ModuleID ID);
  /// @}

  llvm::Error define(llvm::StringRef Name, llvm::orc::ExecutorAddr Address);
  llvm::Expected<Symbol> lookUp(llvm::StringRef Name);

  /// Cheap, unless something has changed since the last time.
  llvm::Error initialize() {
    return Initialized == Changes ? llvm::Error::success() : runConstructors();
  }
  llvm::Error deinitialize() { return JIT->deinitialize(Main); }
  /// Constructors may be due, as after a restore.
  void noteChange() { ++Changes; }

private:
  /// A library has only the last member, and an archive the first two.
  struct Module {
    llvm::orc::ResourceTrackerSP Tracker;
    llvm::orc::DefinitionGenerator *Members = nullptr;
    llvm::orc::JITDylib *Library = nullptr;
  };

  Code(std::unique_ptr<llvm::orc::LLJIT> JIT, IROptions ForIR);

  llvm::Expected<ModuleID> addArchive(llvm::MemoryBufferRef File);
  llvm::Expected<ModuleID> addAlone(llvm::MemoryBufferRef File, bool IsIR);
  llvm::Error addTo(const llvm::orc::ResourceTrackerSP &Tracker,
                    llvm::MemoryBufferRef File, bool IsIR);
  ModuleID record(Module New);
  llvm::Error runConstructors();
  llvm::Expected<llvm::orc::ExecutorAddr>
  passOverRemoved(const llvm::orc::SymbolStringPtr &Name,
                  llvm::orc::ExecutorAddr Found);

  const std::unique_ptr<llvm::orc::LLJIT> JIT;
  RemoteExecutor &Remote;
  llvm::orc::JITDylib &Main;
  const IROptions ForIR;

  std::recursive_timed_mutex ConstructorsMutex;
  std::atomic<uint64_t> Changes{0}, Initialized{0};

  std::mutex Mutex;
  ModuleID LastID = 0;
  std::map<ModuleID, Module> Modules;
  std::set<llvm::orc::JITDylib *> RemovedLibraries;
  llvm::StringMap<llvm::sys::TimePoint<>> LibraryTimes;
  /// For the symbols that have been looked up, and could be removed.
  std::map<std::pair<llvm::orc::SymbolStringPtr, llvm::orc::ExecutorAddr>,
           std::weak_ptr<std::atomic<bool>>>
      Flags;
};

} // namespace outboard::capi

#endif // OUTBOARD_C_CODE_H
