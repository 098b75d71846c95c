//===- Errors.h - Errors, as C gets them ------------------------*- C++ -*-===//

#ifndef OUTBOARD_C_ERRORS_H
#define OUTBOARD_C_ERRORS_H

#include "Support/Error.h"
#include "outboard-c/Outboard.h"

namespace outboard::capi {

/// Gives null for success. Of several errors, the first decides the kind.
outboard_error *report(llvm::Error Err);

/// Makes it an OUTBOARD_ERROR_LINK, unless it is about the session.
llvm::Error asLinkError(llvm::Error Err);

outboard_error *nullArgument(const char *Function, const char *Name);

/// Zeroes a place for a result, so that it is defined after any failure.
template <typename T> void clear(T *Result) {
  if (Result)
    *Result = {};
}

} // namespace outboard::capi

/// Returns an error that names the argument as the header does, if it is null.
#define OUTBOARD_REQUIRE(Argument, Name)                                       \
  if (!(Argument))                                                             \
  return outboard::capi::nullArgument(__func__, Name)

#endif // OUTBOARD_C_ERRORS_H
