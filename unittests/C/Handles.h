//===- Handles.h - The C API's handles, owned -------------------*- C++ -*-===//

#ifndef OUTBOARD_UNITTESTS_C_HANDLES_H
#define OUTBOARD_UNITTESTS_C_HANDLES_H

#include "Matchers.h"
#include "outboard-c/Outboard.h"

namespace outboard::test {

template <typename T> using Owned = std::unique_ptr<T, void (*)(T *)>;

inline Owned<outboard_error> own(outboard_error *Err) {
  return {Err, outboard_error_free};
}
/// Each of these frees the error.
inline outboard_error_kind kindOf(outboard_error *Err) {
  return outboard_error_get_kind(own(Err).get());
}
inline std::string messageOf(outboard_error *Err) {
  return Err ? outboard_error_message(own(Err).get()) : "";
}
inline void require(outboard_error *Err) {
  if (Err)
    Must(llvm::createStringError(messageOf(Err)));
}

/// Calls \p Create with a place for its result after the \p Arguments.
template <typename T>
Owned<T> create(void (*Free)(T *), auto Create, auto... Arguments) {
  T *Result = nullptr;
  require(Create(Arguments..., &Result));
  return {Result, Free};
}

} // namespace outboard::test

#endif
