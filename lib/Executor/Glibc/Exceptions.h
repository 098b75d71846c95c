//===- Exceptions.h - Catching what another C++ runtime throws --*- C++ -*-===//
///
/// \file
/// A `catch` here wouldn't do. The executor has a C++ runtime and an unwinder
/// of its own, while the code throws with libstdc++ or libc++abi, and with
/// either unwinder; and a personality routine understands only its own of each.
///
/// So the catching frame has a routine that asks the unwinder nothing. It
/// claims the exception in the search phase, and once the frames in between
/// have been cleaned up it leaves by longjmp(), as a cancelled thread does. The
/// runtime that threw is then told of the catch.
///
/// Assumes the Itanium C++ ABI's layout of an exception and of type_info, and
/// where each runtime keeps the original of a rethrown one.
/// test/embedding/exceptions.test checks them.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_EXECUTOR_GLIBC_EXCEPTIONS_H
#define OUTBOARD_EXECUTOR_GLIBC_EXCEPTIONS_H

#include "Protocol/Payloads.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace outboard {

/// Calls \p Body, and gives the C++ exception that left it, if one did. The
/// executor's own frames in between are dropped with no destructor run.
std::optional<ThrownException> catchException(llvm::function_ref<void()> Body);

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_GLIBC_EXCEPTIONS_H
