//===- RuntimeServices.h - What a JIT's objects rely on ---------*- C++ -*-===//

#ifndef OUTBOARD_ORC_RUNTIMESERVICES_H
#define OUTBOARD_ORC_RUNTIMESERVICES_H

#include "Controller/Session.h"
#include "Link/Target/Target.h"
#include "Support/RangeAllocator.h"

namespace outboard {

/// A call to one of them that rides on an object's memory.
template <typename... Tags, typename... Ts>
sps::WrapperFunctionCall makeAction(llvm::orc::ExecutorAddr Service,
                                    const Ts &...Arguments) {
  return llvm::cantFail(
      sps::WrapperFunctionCall::Create<sps::SPSArgList<Tags...>>(Service,
                                                                 Arguments...));
}

/// Thread-safe.
class RuntimeServices : public std::enable_shared_from_this<RuntimeServices> {
public:
  using Address = llvm::orc::ExecutorAddr;

  /// A stretch of every thread's storage.
  struct ThreadLocalPlace {
    Resources::Key Key;
    int64_t Offset;
    uint64_t Size;
  };

  /// Fails if the executor lacks one of the services.
  static llvm::Expected<std::unique_ptr<RuntimeServices>>
  create(Session &TheSession);

  llvm::Expected<ThreadLocalPlace> allocateThreadLocals(uint64_t Size,
                                                        uint64_t Alignment);
  /// It is dealt out again once no checkpoint has the variables.
  void free(const ThreadLocalPlace &Place);
  /// The offset of a variable of the executor's own libraries.
  llvm::Expected<int64_t> findThreadLocal(llvm::StringRef Name);
  /// Its offset, or else the address of what libraries mean by \p Name.
  llvm::Expected<Address> findInLibraries(llvm::StringRef Name,
                                          bool IsThreadLocal);

  const Target *Arch = nullptr;
  Session &TheSession;
  Resources &Contents;
  LoadedObjects &Objects;
  Address AtExit, AtThreadExit, ExitHandlerTable, ForgetExitHandlers;
  Address DefineThreadLocals, UndefineThreadLocals;
  Address AddUnwindIndex, RemoveUnwindIndex, ResolveIndirectFunctions;
  /// These are null in an older executor.
  Address OnExit, AddDestructors, ResetSignalHandlers, CopyMemory, Reenter;
  /// By the name of the function that each stands in for.
  llvm::StringMap<Address> LoaderFunctions;

private:
  struct AreaAllocator {
    llvm::orc::ExecutorAddrRange Whole;
    RangeAllocator Free;
  };

  explicit RuntimeServices(Session &TheSession)
      : TheSession(TheSession), Contents(TheSession.resources()),
        Objects(TheSession.objects()) {}

  uint64_t MaxAlignment = 1;
  std::mutex Mutex;

  std::vector<AreaAllocator> Areas;
  llvm::StringMap<int64_t> LibraryOffsets;
  Address WholeProcess;
};

} // namespace outboard

#endif // OUTBOARD_ORC_RUNTIMESERVICES_H
