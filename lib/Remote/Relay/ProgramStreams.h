//===- ProgramStreams.h - A far program's standard streams ------*- C++ -*-===//
///
/// \file
/// The controller describes what its own streams are, and the relay makes their
/// like, so that the program's output is buffered and ordered as it would be
/// locally.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_REMOTE_RELAY_PROGRAMSTREAMS_H
#define OUTBOARD_REMOTE_RELAY_PROGRAMSTREAMS_H

#include "Remote/Relay/Messages.h"
#include "System/Descriptor.h"

namespace outboard::relay {

/// In the controller.
StreamLayout describeStreams(const LaunchOptions &Options);

struct StreamEnds {
  /// Both are unset for StreamKind::SameAsStdout.
  Descriptor Program, Relay;
};

/// In the relay. Gives standard input, output and error.
llvm::Expected<std::array<StreamEnds, 3>>
createStreams(const StreamLayout &Layout);

} // namespace outboard::relay

#endif // OUTBOARD_REMOTE_RELAY_PROGRAMSTREAMS_H
