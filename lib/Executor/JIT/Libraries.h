//===- Libraries.h - Opening and searching shared libraries -----*- C++ -*-===//

#ifndef OUTBOARD_EXECUTOR_JIT_LIBRARIES_H
#define OUTBOARD_EXECUTOR_JIT_LIBRARIES_H

#include "Executor/JIT/ControllerPeer.h"
#include "Executor/JIT/LibraryBindings.h"
#include "Executor/JIT/Zone.h"
#include "Protocol/Services.h"
#include "Protocol/StockServices.h"

#include <map>
#include <mutex>

namespace outboard {

/// LLVM has such a service, but its wire changes with LLVM's version. A library
/// is never closed. Thread-safe.
class Libraries {
public:
  Libraries(ControllerPeer &Controller, Zone &Repeatable,
            LibraryBindings &Bindings)
      : Controller(Controller), Repeatable(Repeatable), Bindings(Bindings) {}

  /// An empty \p Path stands for the whole process. Once there is a zone, the
  /// handle is a digest of what was loaded and where: two forks give the same
  /// one only if the library's addresses are the same in both.
  llvm::Expected<llvm::orc::ExecutorAddr> open(const std::string &Path,
                                               uint64_t Mode);
  /// A name may have a version, after an @.
  llvm::Expected<service::SymbolAddresses>
  lookup(llvm::orc::ExecutorAddr Handle, const service::SymbolQuery &Names);

  /// Opens it, and notes what the code had done that bears on that: changed
  /// directory, or opened the library or one of its dependencies itself.
  llvm::Expected<service::LoadRecipe> load(const std::string &Path);
  llvm::Expected<llvm::orc::ExecutorAddr>
  repeatLoad(const service::LoadRecipe &Recipe);

  std::vector<service::Import> listImports(llvm::orc::ExecutorAddr Handle) {
    return Bindings.listImports(find(Handle));
  }
  void construct(llvm::orc::ExecutorAddr Handle) {
    Bindings.construct(find(Handle));
  }

private:
  /// Null if it isn't open.
  void *find(llvm::orc::ExecutorAddr Handle);
  llvm::Expected<void *> openNow(const std::string &Path);

  ControllerPeer &Controller;
  Zone &Repeatable;
  LibraryBindings &Bindings;
  std::mutex Mutex;
  /// To the loader's own.
  std::map<llvm::orc::ExecutorAddr, void *> Handles;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_JIT_LIBRARIES_H
