//===- Backend.h - From an input's module to objects ------------*- C++ -*-===//
///
/// \file
/// Clang gives each input a module that has, beside what is new, another copy
/// of every inline function and `static` variable that it uses. Those are
/// dropped here, so that there is one of each and it is compiled once.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_CLANG_BACKEND_H
#define OUTBOARD_CLANG_BACKEND_H

#include "Clang/CompiledInput.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Error.h"

namespace clang {
class CompilerInstance;
} // namespace clang

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace outboard {

class Backend {
public:
  /// For the target and the optimisation level of \p Compiler.
  static llvm::Expected<Backend>
  create(const clang::CompilerInstance &Compiler);

  /// Later inputs use its definitions, unless this fails.
  llvm::Expected<CompiledInput> compile(llvm::Module &M, llvm::StringRef Name,
                                        MissingFinder FindMissing);
  /// Counts an input that defines nothing.
  void skip() { Added.emplace_back(); }
  /// Forgets the last input.
  void undo();

private:
  enum class Status { Linkable, Waiting };

  void dropCopies(llvm::Module &M) const;
  void optimize(llvm::Module &M) const;
  llvm::Expected<std::string> emit(llvm::Module &M) const;

  std::shared_ptr<llvm::TargetMachine> Machine;
  unsigned SpeedLevel = 0, SizeLevel = 0;

  /// What earlier inputs define.
  llvm::StringMap<Status> Defined;
  /// Names that have been found in libraries.
  llvm::StringSet<> Imported;
  /// The keys that each input has added to Defined.
  std::vector<std::vector<llvm::StringRef>> Added;
};

} // namespace outboard

#endif // OUTBOARD_CLANG_BACKEND_H
