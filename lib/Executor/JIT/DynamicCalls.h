//===- DynamicCalls.h - Calling a function by its signature -----*- C++ -*-===//
///
/// \file
/// Each call brings all that it needs, so a fork of a checkpoint can take it
/// too. What is kept here is only a cache.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_EXECUTOR_JIT_DYNAMICCALLS_H
#define OUTBOARD_EXECUTOR_JIT_DYNAMICCALLS_H

#include "Executor/JIT/CallInterface.h"
#include "Protocol/Frame.h"
#include "System/Futex.h"
#include "System/SharedSegment.h"

#include "llvm/ADT/StringMap.h"

namespace outboard {

/// Thread-safe.
class DynamicCalls {
public:
  /// service::CallDynamic. Safe on any bytes.
  WrapperBuffer call(llvm::ArrayRef<char> Payload);

  /// The segment is the parent's, and a branch brings its own.
  void forked() { Staging.reset(); }

private:
  using Interface = std::shared_ptr<const CallInterface>;

  /// If there is no room to keep it, it lives in \p Passing.
  llvm::Expected<const CallInterface &> interfaceFor(llvm::StringRef Signature,
                                                     Interface &Passing);
  /// Null if it can't be attached.
  std::shared_ptr<SharedSegment> attach(const SharedSegment::Name &Segment);

  AdaptiveMutex Mutex;
  /// None is ever removed, so the last one used is read without the lock.
  llvm::StringMap<Interface> Interfaces;
  std::atomic<const llvm::StringMapEntry<Interface> *> LastUsed{nullptr};
  std::shared_ptr<SharedSegment> Staging;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_JIT_DYNAMICCALLS_H
