//===- LinkedProgram.h - From inputs to a running program -------*- C++ -*-===//

#ifndef OUTBOARD_PROGRAM_LINKEDPROGRAM_H
#define OUTBOARD_PROGRAM_LINKEDPROGRAM_H

#include "Controller/Session.h"
#include "Link/Input/LinkOptions.h"

namespace outboard {

class ProgramImage;

class LinkedProgram {
public:
  /// Does all of the link that needs no executor.
  static llvm::Expected<std::unique_ptr<LinkedProgram>>
  resolve(const LinkOptions &Options);

  /// Asks for what the executor must have from its start.
  void fit(ProcessOptions &Process) const;

  /// Loads the program, and returns once it has been set going. With an
  /// Outboard executor that takes two round trips, or three if variables are
  /// copied.
  llvm::Error start(Session &TheSession, llvm::ArrayRef<std::string> Argv,
                    llvm::function_ref<void(const llvm::Twine &)> Warn);

private:
  LinkedProgram(LinkOptions Options, std::shared_ptr<ProgramImage> Image)
      : Options(std::move(Options)), Image(std::move(Image)) {}

  llvm::Error matchArchitecture(llvm::StringRef Triple);

  LinkOptions Options;
  /// Shared with the symbolizer, which reads the objects after a crash.
  std::shared_ptr<ProgramImage> Image;
};

} // namespace outboard

#endif // OUTBOARD_PROGRAM_LINKEDPROGRAM_H
