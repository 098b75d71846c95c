//===- Serve.h - The executor's end of a session ----------------*- C++ -*-===//
///
/// \file
/// For an executor of your own. Link it against Outboard::Executor.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_SERVE_H
#define OUTBOARD_SERVE_H

#include "outboard/Options.h"
#include "outboard/Outcome.h"
#include "outboard/Transport.h"

namespace outboard {

struct ServeOptions : ChannelOptions {
  /// Addresses to list in Setup, beside those of the built-in services. The
  /// controller finds them with getBootstrapSymbols().
  std::map<std::string, const void *> BootstrapSymbols;
  /// Called once, on any thread, as soon as the session has ended, even if
  /// calls are still running. The place to exit without waiting for them.
  std::function<void(const Outcome &)> OnEnd;
};

/// Sends Setup, and runs the controller's calls in this process until the
/// session has ended and the last call has returned. Calls that don't overlap
/// all run on this thread; others get threads with this one's signal mask.
///
/// Succeeds after a Hangup with no error, or when a stock controller closes the
/// stream with no call pending. Otherwise fails with SessionEnded.
llvm::Error serve(std::unique_ptr<Transport> ToController,
                  const ServeOptions &Options = {});

} // namespace outboard

#endif // OUTBOARD_SERVE_H
