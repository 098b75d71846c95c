//===- CommandLine.h - The controller's options -----------------*- C++ -*-===//

#ifndef OUTBOARD_TOOLS_CONTROLLER_COMMANDLINE_H
#define OUTBOARD_TOOLS_CONTROLLER_COMMANDLINE_H

#include "LinkLine.h"
#include "Program/Run.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace outboard {

struct CommandLine {
  RunRequest Run;
  LinkLine Linking{Run.Link};
  std::string ReportPath;
  bool WantsHelp = false, WantsVersion = false, WantsTrace = false,
       WantsRaise = false;

  /// On an error, the options that were good have still been applied.
  llvm::Error parse(llvm::ArrayRef<const char *> Words);
  void printHelp(llvm::raw_ostream &OS);
};

} // namespace outboard

#endif // OUTBOARD_TOOLS_CONTROLLER_COMMANDLINE_H
