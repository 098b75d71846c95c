//===- JITState.h - All that is known of one JIT ----------------*- C++ -*-===//

#ifndef OUTBOARD_ORC_JITSTATE_H
#define OUTBOARD_ORC_JITSTATE_H

#include "Orc/ExecutorAccess.h"
#include "Orc/Exports.h"
#include "Orc/Initializers.h"
#include "Orc/Inputs.h"
#include "Orc/LinkErrors.h"
#include "Orc/LinkedObjects.h"
#include "Orc/Retries.h"
#include "Orc/RuntimeServices.h"

namespace outboard {

class LinkingLayer;

/// What the layers and the platform of one ExecutionSession share. A builder
/// may keep it for longer than the session, so it touches nothing as it is
/// destroyed; the linking layer calls close().
class JITState : public std::enable_shared_from_this<JITState> {
public:
  /// \p Remote must be that of \p ES.
  static llvm::Expected<std::shared_ptr<JITState>>
  create(llvm::orc::ExecutionSession &ES, RemoteExecutor &Remote,
         std::shared_ptr<RuntimeServices> Services);
  /// Fails unless \p ES has been configured.
  static llvm::Expected<std::shared_ptr<JITState>>
  of(llvm::orc::ExecutionSession &ES);
  void close();

  llvm::Error initialize(llvm::orc::JITDylib &Root);
  llvm::Expected<llvm::orc::ExecutorAddr> loadLibrary(llvm::StringRef Path);

  /// \name What must come before the user's next call
  /// A library's binding and constructors, and the constructors of an archive's
  /// member that a lookup has brought in.
  /// @{
  void noteOverdueWork() { TheSession.setHasOverdueWork(true); }
  /// For JIT'd code that is about to be given an address. Does that work, and
  /// brings the caller up to date if it is in a branch.
  llvm::Error prepareCaller();
  /// @}

  llvm::Expected<Region> allocateRegion(uint64_t Size, uint64_t Alignment);

  /// Outlives every name below.
  const std::shared_ptr<llvm::orc::SymbolStringPool> Names;
  llvm::orc::ExecutionSession &ES;
  RemoteExecutor &Remote;
  Session &TheSession;
  const std::shared_ptr<RuntimeServices> Services;
  const std::shared_ptr<Initializers> Pending;
  const std::shared_ptr<Inputs> Added = std::make_shared<Inputs>();
  LinkedObjects Live{*this};
  Retries Failures{ES, *Pending};
  LinkErrors Errors{*this};
  Exports Exported{*this};

  /// Whether ORC has begun to end the session, which fails any link.
  bool isEnding() { return Sentinel && !isOpen(*Sentinel); }
  llvm::orc::JITDylibSP Sentinel;

  /// Null unless there is a linking layer of Outboard's.
  LinkingLayer *Layer = nullptr;
  llvm::jitlink::JITLinkMemoryManager *Memory = nullptr;

private:
  JITState(llvm::orc::ExecutionSession &ES, RemoteExecutor &Remote,
           std::shared_ptr<RuntimeServices> Services);

  void doOverdueWork();

  std::mutex OverdueMutex;
};

} // namespace outboard

#endif // OUTBOARD_ORC_JITSTATE_H
