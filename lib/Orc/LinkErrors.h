//===- LinkErrors.h - Giving a link's error to its caller -------*- C++ -*-===//
///
/// \file
/// ORC gives the cause of a failed link to the session's error reporter, which
/// by default prints it, and tells whoever is waiting only which symbols have
/// failed. Here the cause is taken on its way to the reporter, put into the
/// command line's words, and attached to the lookups that are about to fail.
///
/// A reporter of the user's still gets ORC's error. ORC's own gets only what
/// has no caller to go to.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_ORC_LINKERRORS_H
#define OUTBOARD_ORC_LINKERRORS_H

#include "Link/Input/ObjectFile.h"
#include "Orc/Retries.h"

namespace outboard {

class JITState;

/// A link that is about to fail.
struct FailingLink {
  llvm::orc::MaterializationResponsibility &MR;
  /// These may be null.
  std::shared_ptr<Retries::Attempt> Attempt;
  std::unique_ptr<ObjectFile> File;
  std::shared_ptr<const void> FileBytes;
};

/// Thread-safe.
class LinkErrors {
public:
  explicit LinkErrors(JITState &State) : State(State) {}

  /// Says that the session's reporter is still ORC's own.
  void adoptDefaultReporter() { standInFront(/*IsUsers=*/false); }

  /// Gives an error that must reach the reporter together with the cause, and
  /// before the link's symbols are failed.
  llvm::Error tag(FailingLink Link);
  /// Does all three.
  void fail(FailingLink Link, llvm::Error Cause);

  /// For a lookup that the user didn't make: gives the reporter what the user's
  /// code is to blame for, and drops the rest.
  void reportUnasked(llvm::Error Err);

private:
  void standInFront(bool IsUsers);
  /// Gives back what is for the next reporter.
  llvm::Error intercept(llvm::Error Err, bool IsForUser);
  std::string explain(const FailingLink &Link, llvm::ErrorInfoBase &Cause);
  llvm::Error explainMissing(const FailingLink &Link,
                             llvm::orc::SymbolNameVector Missing);
  std::string findDefiner(const FailingLink &Link, llvm::StringRef Name);

  JITState &State;
  std::mutex Mutex;
  /// Expires if the user replaces the reporter.
  std::weak_ptr<void> Installed;
};

} // namespace outboard

#endif // OUTBOARD_ORC_LINKERRORS_H
