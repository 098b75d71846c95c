//===- Matchers.h - Asserting on llvm::Error --------------------*- C++ -*-===//

#ifndef OUTBOARD_UNITTESTS_MATCHERS_H
#define OUTBOARD_UNITTESTS_MATCHERS_H

#include "llvm/Support/Error.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace outboard::test {

/// The error's message, or "" for success.
inline std::string messageOf(llvm::Error Err) {
  return llvm::toString(std::move(Err));
}
template <typename T> std::string messageOf(llvm::Expected<T> Value) {
  return messageOf(Value.takeError());
}

/// Whether it failed with an error of type \p Kind.
template <typename Kind> bool failsWith(llvm::Error Err) {
  bool Matches = Err.isA<Kind>();
  llvm::consumeError(std::move(Err));
  return Matches;
}
template <typename Kind, typename T> bool failsWith(llvm::Expected<T> Value) {
  return failsWith<Kind>(Value.takeError());
}

/// Ends the run on an error. cantFail() checks nothing in an optimised build.
inline const llvm::ExitOnError Must("a step that a test relies on failed: ");

} // namespace outboard::test

#endif // OUTBOARD_UNITTESTS_MATCHERS_H
