//===- Errors.h - Errors that a caller can act on ---------------*- C++ -*-===//
///
/// \file
/// Errors turn into strings as they cross an ExecutorProcessControl. These
/// types survive in Outboard's own calls; elsewhere, ask the ExecutorHandle for
/// the Outcome.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_ERRORS_H
#define OUTBOARD_ERRORS_H

#include "outboard/Outcome.h"

#include "llvm/Support/Error.h"

namespace outboard {

/// The session is over, or never began. Launch another executor.
class SessionEnded : public llvm::ErrorInfo<SessionEnded> {
public:
  static char ID;
  explicit SessionEnded(Outcome Ending) : Ending(std::move(Ending)) {}
  const Outcome &outcome() const { return Ending; }
  void log(llvm::raw_ostream &OS) const override;
  std::error_code convertToErrorCode() const override;

private:
  Outcome Ending;
};

/// The process has ended, but a checkpoint keeps the session. Restore one.
class Halted : public llvm::ErrorInfo<Halted> {
public:
  static char ID;

  explicit Halted(Outcome Ending) : Ending(std::move(Ending)) {}

  /// How the process ended.
  const Outcome &outcome() const { return Ending; }

  void log(llvm::raw_ostream &OS) const override;
  std::error_code convertToErrorCode() const override;

private:
  Outcome Ending;
};

/// No checkpoint was taken, because a call is running. Try again after it.
class Busy : public llvm::ErrorInfo<Busy> {
public:
  static char ID;

  void log(llvm::raw_ostream &OS) const override;
  std::error_code convertToErrorCode() const override;
};

/// The checkpoint's parked process has died. Other checkpoints may still serve.
class CheckpointLost : public llvm::ErrorInfo<CheckpointLost> {
public:
  static char ID;

  explicit CheckpointLost(std::string Why) : Why(std::move(Why)) {}

  void log(llvm::raw_ostream &OS) const override;
  std::error_code convertToErrorCode() const override;

private:
  std::string Why;
};

/// An exception left the function, under SessionOptions::CatchExceptions. Its
/// frames have been unwound, and the session goes on.
class Threw : public llvm::ErrorInfo<Threw> {
public:
  static char ID;

  Threw(std::string Type, std::string What)
      : Type(std::move(Type)), What(std::move(What)) {}

  /// As C++ spells it, such as "std::out_of_range".
  const std::string &type() const { return Type; }
  /// Empty unless it is a std::exception.
  const std::string &what() const { return What; }

  void log(llvm::raw_ostream &OS) const override;
  std::error_code convertToErrorCode() const override;

private:
  std::string Type, What;
};

/// A deadline passed. The call runs on in the executor and its result will be
/// dropped; to stop it, interrupt or end the executor.
class TimedOut : public llvm::ErrorInfo<TimedOut> {
public:
  static char ID;
  void log(llvm::raw_ostream &OS) const override;
  std::error_code convertToErrorCode() const override;
};

/// The call wasn't sent, because the peer has yet to read
/// SessionOptions::MaxQueuedBytes of earlier ones. The session goes on.
class QueueFull : public llvm::ErrorInfo<QueueFull> {
public:
  static char ID;
  void log(llvm::raw_ostream &OS) const override;
  std::error_code convertToErrorCode() const override;
};

} // namespace outboard

#endif // OUTBOARD_ERRORS_H
