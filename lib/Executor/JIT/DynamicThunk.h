//===- DynamicThunk.h - A thunk that has a signature ------------*- C++ -*-===//
///
/// \file
/// libffi's usual closures are code that it places itself, and a thunk must
/// have the same address in every fork. Its closures for Go are only data,
/// which the code of any thunk can lead to.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_EXECUTOR_JIT_DYNAMICTHUNK_H
#define OUTBOARD_EXECUTOR_JIT_DYNAMICTHUNK_H

#include "Executor/JIT/CallInterface.h"
#include "Executor/JIT/ControllerPeer.h"

namespace outboard {

/// Sends a C function's arguments to the controller, with the strings and spans
/// that they point to. Thread-safe.
class DynamicThunk {
public:
  DynamicThunk(ControllerPeer &Controller, uint64_t Tag,
               std::shared_ptr<const CallInterface> Function)
      : Controller(Controller), Tag(Tag), Function(std::move(Function)) {}

  /// Fills the arch::ThunkBytes at \p Target. This must not move afterwards.
  void writeTarget(void *Target) const;

private:
  void forward(void *Result, void *const *Arguments) const;

  ControllerPeer &Controller;
  const uint64_t Tag;
  const std::shared_ptr<const CallInterface> Function;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_JIT_DYNAMICTHUNK_H
