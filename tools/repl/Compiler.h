//===- Compiler.h - Clang, with checkpoints of its own ----------*- C++ -*-===//
///
/// \file
/// Clang crashes on some inputs, damages its state on some errors, and undoes
/// neither macros nor instantiations. So it runs in a process of its own, and
/// after each good input leaves a fork of itself waiting. Going back is forking
/// one of those. That is exact, and compiles nothing twice.
///
/// Each of these processes serves one socket, and ends when that is closed.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_TOOLS_REPL_COMPILER_H
#define OUTBOARD_TOOLS_REPL_COMPILER_H

#include "Messages.h"
#include "Clang/CompiledInput.h"

#include <deque>

namespace outboard {

class Compiler {
public:
  /// Call it before any thread has been started. It gives up on whatever it is
  /// waiting for once \p CancelFD is readable.
  static llvm::Expected<Compiler> spawn(int CancelFD, size_t UndoDepth);

  llvm::Error start(llvm::StringRef Target,
                    llvm::ArrayRef<std::string> Arguments);

  /// Prints clang's diagnostics. If it succeeds, call keep() or discard() next.
  /// If it gives nothing, they have said why.
  llvm::Expected<std::optional<CompiledInput>>
  compile(llvm::StringRef Name, llvm::StringRef Code, MissingFinder FindMissing,
          Deadline Until);
  void keep();
  void discard();
  /// Counts an input that declares nothing.
  void skip() { remember(States.back()); }
  void undo();

  /// The names that may follow \p Code, and begin with \p Prefix.
  std::vector<std::string> complete(llvm::StringRef Code,
                                    llvm::StringRef Prefix);

private:
  using Parked = std::shared_ptr<const Descriptor>;

  Compiler(Descriptor First, int CancelFD, size_t UndoDepth)
      : Current(std::move(First)), CancelFD(CancelFD), UndoDepth(UndoDepth) {}

  void remember(Parked State);
  llvm::Expected<Message> ask(const Descriptor &Process, Message Request,
                              Deadline Until);

  Descriptor Current;
  /// Before each input that can be undone, and after the last.
  std::deque<Parked> States;
  /// After the input that has yet to be kept.
  Descriptor Candidate;
  int CancelFD;
  size_t UndoDepth;
};

} // namespace outboard

#endif // OUTBOARD_TOOLS_REPL_COMPILER_H
