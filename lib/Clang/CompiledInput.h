//===- CompiledInput.h - One input, as objects ------------------*- C++ -*-===//

#ifndef OUTBOARD_CLANG_COMPILEDINPUT_H
#define OUTBOARD_CLANG_COMPILEDINPUT_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"

#include <string>
#include <vector>

namespace outboard {

/// What a Backend gives an Evaluator, which may be in another process.
struct CompiledInput {
  /// The function that runs its statements and initialises its variables.
  std::string entry() const { return Name + ".run"; }
  /// A bool, which is true once all its variables have been initialised. The
  /// first object defines it.
  std::string progress() const { return Name + ".constructed"; }

  /// Unique in the session.
  std::string Name;
  /// The first can be linked now. Each of the rest has one definition, which is
  /// waiting for a name that nothing defines yet. There may be none at all.
  std::vector<std::string> Objects;
  bool HasEntry = false;
};

/// Gives those of the names that code can't be linked against now.
using MissingFinder = llvm::function_ref<std::vector<std::string>(
    const std::vector<std::string> &)>;

/// What a backtrace calls an input's statements and initialisers.
inline constexpr char TopLevelName[] = "<top level>";

} // namespace outboard

#endif // OUTBOARD_CLANG_COMPILEDINPUT_H
