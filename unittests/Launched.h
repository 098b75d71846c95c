//===- Launched.h - Using a real executor without a JIT ---------*- C++ -*-===//

#ifndef OUTBOARD_UNITTESTS_LAUNCHED_H
#define OUTBOARD_UNITTESTS_LAUNCHED_H

#include "LookUp.h"
#include "outboard/Call.h"
#include "outboard/Launch.h"

namespace outboard::test {

/// A function of the libraries that every executor has loaded.
template <typename Signature>
RemoteFunction<Signature> libc(RemoteExecutor &Remote, llvm::StringRef Name) {
  return {Remote, lookUp(Remote, Name)};
}

/// The Outcome that a call failed with, if it did.
template <typename T> std::optional<Outcome> outcomeOf(llvm::Expected<T> Call) {
  std::optional<Outcome> Ending;
  llvm::consumeError(llvm::handleErrors(
      Call.takeError(), [&](const SessionEnded &E) { Ending = E.outcome(); }));
  return Ending;
}

} // namespace outboard::test

#endif // OUTBOARD_UNITTESTS_LAUNCHED_H
