//===- StandardStreams.h - What the code prints -----------------*- C++ -*-===//

#ifndef OUTBOARD_EXECUTOR_JIT_STANDARDSTREAMS_H
#define OUTBOARD_EXECUTOR_JIT_STANDARDSTREAMS_H

#include "System/Descriptor.h"

namespace outboard {

/// Flushes stdio, and the C++ streams, which have buffers of their own once
/// they have been unsynchronised.
void flushStreams();
/// The same, but waits for a thread that is using stdout or stderr.
void flushOutput();
void unbufferOutput();

class StandardStreams {
public:
  /// From now on stderr goes where stdout does, and neither is buffered.
  void merge();
  /// For a branch. A stream with no descriptor stays as it is.
  void redirect(Descriptor Out, Descriptor Err);

private:
  bool IsMerged = false;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_JIT_STANDARDSTREAMS_H
