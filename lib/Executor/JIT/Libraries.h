//===- Libraries.h - Opening and searching shared libraries -----*- C++ -*-===//

#ifndef OUTBOARD_EXECUTOR_JIT_LIBRARIES_H
#define OUTBOARD_EXECUTOR_JIT_LIBRARIES_H

#include "Protocol/StockServices.h"

#include <mutex>
#include <set>

namespace outboard {

/// LLVM has such a service, but its wire changes with LLVM's version. A library
/// is never closed. Thread-safe.
class Libraries {
public:
  /// An empty \p Path stands for the whole process.
  llvm::Expected<llvm::orc::ExecutorAddr> open(const std::string &Path,
                                               uint64_t Mode);
  llvm::Expected<service::SymbolAddresses>
  lookup(llvm::orc::ExecutorAddr Handle, const service::SymbolQuery &Names);

private:
  std::mutex Mutex;
  std::set<llvm::orc::ExecutorAddr> Handles;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_JIT_LIBRARIES_H
