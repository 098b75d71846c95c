//===- CodeInput.h - The standard input of the user's code ------*- C++ -*-===//

#ifndef OUTBOARD_TOOLS_REPL_CODEINPUT_H
#define OUTBOARD_TOOLS_REPL_CODEINPUT_H

#include "System/Descriptor.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace outboard {

/// A script is the REPL's alone, so the code reads nothing. Local code reads a
/// terminal for itself. A far executor's input is sent ahead of any read, and
/// would take the user's next command; so it gets only what is typed while an
/// input runs.
class CodeInput {
public:
  static llvm::Expected<CodeInput> create(bool IsFar);

  /// For the executor.
  int fd() const;
  void offerDuring(llvm::function_ref<void()> Work) const;

private:
  Pipe Forwarded;
};

} // namespace outboard

#endif // OUTBOARD_TOOLS_REPL_CODEINPUT_H
