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

/// \name One copy, and a wait for it
/// @{
llvm::Error writeMemory(detail::Session &TheSession, llvm::orc::ExecutorAddr To,
                        llvm::ArrayRef<char> Bytes);
llvm::Error readMemory(detail::Session &TheSession,
                       llvm::orc::ExecutorAddr From,
                       llvm::MutableArrayRef<char> Bytes);
/// @}

} // namespace outboard

#endif // OUTBOARD_ORC_MEMORYACCESS_H
