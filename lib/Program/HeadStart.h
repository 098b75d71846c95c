//===- HeadStart.h - Starting the executor during the link ------*- C++ -*-===//
///
/// \file
/// Starting an executor takes as long as linking a small program. It has to fit
/// the program, but most programs ask for nothing. So one is started on that
/// guess while the link runs, and is dismissed if the guess was wrong. That is
/// done only where nobody could tell: not with a wrapper, a job or a server.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_PROGRAM_HEADSTART_H
#define OUTBOARD_PROGRAM_HEADSTART_H

#include "Controller/Session.h"

namespace outboard {

class HeadStart {
public:
  /// Calls \p Link, and meanwhile may start an executor with \p Guess.
  HeadStart(const LaunchOptions &Guess, llvm::function_ref<void()> Link);

  /// That executor's session, if it is running and has what \p Fitted asks
  /// for. Otherwise null, once it is gone.
  std::unique_ptr<Session> take(const ProcessOptions &Fitted);

private:
  LaunchOptions Guess;
  std::unique_ptr<Session> Started;
};

} // namespace outboard

#endif // OUTBOARD_PROGRAM_HEADSTART_H
