//===- Error.h - Making errors ----------------------------------*- C++ -*-===//
///
/// \file
/// Shorthands for errors that only carry a message. Those that a caller can act
/// on have types, in outboard/Errors.h.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_SUPPORT_ERROR_H
#define OUTBOARD_SUPPORT_ERROR_H

#include "llvm/ADT/Twine.h"
#include "llvm/Support/Error.h"

#include <cerrno>

namespace outboard {

llvm::Error makeError(const llvm::Twine &Message);

/// A caller's mistake, found before anything was done.
class ArgumentError : public llvm::ErrorInfo<ArgumentError, llvm::StringError> {
public:
  static char ID;
  using ErrorInfo::ErrorInfo;
};
llvm::Error argumentError(const llvm::Twine &Message);

/// Gives "<What>: <description of Errno>".
llvm::Error systemError(const llvm::Twine &What, int Errno = errno);

} // namespace outboard

#endif // OUTBOARD_SUPPORT_ERROR_H
