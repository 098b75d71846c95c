//===- CatchScope.h - What one call's code has thrown -----------*- C++ -*-===//

#ifndef OUTBOARD_EXECUTOR_JIT_CATCHSCOPE_H
#define OUTBOARD_EXECUTOR_JIT_CATCHSCOPE_H

#include "Executor/Glibc/Exceptions.h"

namespace outboard {

/// Lasts for a call whose exceptions are to be caught. If it has any at the
/// end, they are the call's answer.
class CatchScope {
public:
  CatchScope() : Outer(std::exchange(Innermost, this)) {}
  CatchScope(const CatchScope &) = delete;
  ~CatchScope() { Innermost = Outer; }

  /// A service enters the user's code through this, so that its own frames are
  /// never unwound. False if the code threw.
  template <typename Fn> static bool run(Fn Code) {
    CatchScope *Self = Innermost;
    if (!Self)
      return Code(), true;
    std::optional<ThrownException> Thrown = catchException(Code);
    if (Thrown && Self->Caught.size() < MaxThrownExceptions)
      Self->Caught.push_back(std::move(*Thrown));
    return !Thrown;
  }

  llvm::ArrayRef<ThrownException> caught() const { return Caught; }

private:
  static inline thread_local CatchScope *Innermost = nullptr;

  CatchScope *const Outer;
  std::vector<ThrownException> Caught;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_JIT_CATCHSCOPE_H
