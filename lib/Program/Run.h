//===- Run.h - One program, from its files to its ending --------*- C++ -*-===//

#ifndef OUTBOARD_PROGRAM_RUN_H
#define OUTBOARD_PROGRAM_RUN_H

#include "Link/Input/LinkOptions.h"
#include "outboard/Options.h"
#include "outboard/Outcome.h"

#include "llvm/Support/Error.h"

namespace outboard {

/// How a run ended, and what a command line makes of that.
struct RunResult {
  Outcome Ending;
  /// Whether the ending is the program's own, and not just its executor's.
  bool ProgramStarted = false;

  /// A run that went wrong before there was an executor.
  static RunResult failure(OutcomeKind Kind, llvm::Error Cause);

  int exitStatus() const;
  /// What to print. Nothing where a shell would print nothing either.
  std::optional<std::string> message() const;
};

struct RunRequest {
  LinkOptions Link;
  LaunchOptions Launch;
  /// With argv[0].
  std::vector<std::string> Arguments;
  /// Gets a line for the user, such as "warning: ...". Called on any thread.
  std::function<void(llvm::StringRef)> Tell;
  /// Ends this process with the result, when the time runs out while
  /// runProgram() is busy linking. Called on another thread.
  std::function<void(const RunResult &)> Abandon;
};

/// Links the program into an executor, and waits for its end. Meanwhile signals
/// sent to this process go to the program, and they are left blocked.
RunResult runProgram(const RunRequest &Request);

} // namespace outboard

#endif // OUTBOARD_PROGRAM_RUN_H
