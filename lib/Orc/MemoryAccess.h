//===- MemoryAccess.h - The executor's memory, for ORC ----------*- C++ -*-===//

#ifndef OUTBOARD_ORC_MEMORYACCESS_H
#define OUTBOARD_ORC_MEMORYACCESS_H

#include "llvm/ExecutionEngine/Orc/MemoryAccess.h"

namespace outboard {

namespace detail {
class Session;
} // namespace detail
class StubPointers;

/// Works through the stock wrappers, and so with any executor. A bad address
/// crashes the executor, as it would with LLVM's own.
std::unique_ptr<llvm::orc::MemoryAccess>
makeMemoryAccess(detail::Session &TheSession, StubPointers &Stubs);

} // namespace outboard

#endif // OUTBOARD_ORC_MEMORYACCESS_H
