//===- Warden.h - What a keeper does for a sandbox --------------*- C++ -*-===//

#ifndef OUTBOARD_PROCESS_WARDEN_H
#define OUTBOARD_PROCESS_WARDEN_H

#include "Process/KeptFamily.h"

namespace outboard {

/// Decides the system calls that a confined process's filter passes on. It is
/// abstract so that a controller needn't link the sandbox.
class Warden {
public:
  /// In the keeper's child, which it confines for good.
  virtual llvm::Error confine(const Descriptor &Lifeline) = 0;

  /// \name In the keeper
  /// @{
  /// Those that it must leave open.
  virtual llvm::ArrayRef<Descriptor> descriptors() const = 0;
  /// Waits until the child has been confined, or has given up.
  virtual void begin(const Descriptor &Lifeline) = 0;
  /// Appends one thing to poll for, and gives when serve() is due anyway.
  virtual Deadline watch(std::vector<pollfd> &Watched) const = 0;
  /// \p CatchUp takes whatever was sent to the keeper before a call was made.
  virtual void serve(const pollfd &Polled, KeptFamily &Family,
                     llvm::function_ref<void()> CatchUp) = 0;
  /// Lets the processes attach a System V segment.
  virtual void share(int Segment, bool IsWritable) = 0;
  /// The controller opens the files that a backtrace names.
  virtual void censor(ProcessEvent &Event) const = 0;
  /// @}

protected:
  ~Warden() = default;
};

} // namespace outboard

#endif // OUTBOARD_PROCESS_WARDEN_H
