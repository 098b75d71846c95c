//===- Evaluator.h - Running inputs, and taking them back -------*- C++ -*-===//
///
/// \file
/// A checkpoint follows each input that has run. Whatever ends the process then
/// costs only the input after it, and an undo goes back to the one before.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_CLANG_EVALUATOR_H
#define OUTBOARD_CLANG_EVALUATOR_H

#include "outboard/Checkpoint.h"
#include "outboard/LLJIT.h"
#include "Clang/CompiledInput.h"

#include <deque>
#include <list>

namespace outboard {

/// For one thread at a time.
class Evaluator {
public:
  /// Each step holds a parked process.
  static constexpr size_t UndoDepth = 20;

  /// \p Options.Timeout is for each input. Exceptions are always caught.
  /// Code is interrupted while \p CancelFD is readable.
  static llvm::Expected<std::unique_ptr<Evaluator>>
  create(LaunchOptions Options, llvm::ArrayRef<std::string> ClangArguments,
         int CancelFD = -1);

  struct Result {
    enum Remains {
      Everything,
      /// It threw, and left a variable unconstructed.
      OnlyEffects,
      /// It can't be undone, as it has been already.
      Nothing,
    };

    /// LinkFailed, Threw, Halted or SessionEnded, mostly.
    llvm::Error Failure;
    Remains Kept;
    /// As it is printed, such as "(int) 42".
    std::optional<std::string> Value;
  };

  /// All that it has printed has been delivered when this returns.
  Result run(const CompiledInput &Input);
  /// How many inputs can be undone.
  size_t depth() const { return History.size(); }
  llvm::Error undo();
  llvm::Error loadLibrary(llvm::StringRef Path);

  /// If the process has ended since the last input, as by another thread's
  /// crash, restores it and gives Halted.
  llvm::Error recover();
  /// Runs the destructors of all inputs' variables.
  llvm::Error finish();

  std::vector<std::string> findMissing(const std::vector<std::string> &Names);
  /// Whether the last input left threads running, which a restore would lose.
  bool hasThreads() const { return HasThreads; }
  uint64_t restores() const { return Restores; }
  llvm::orc::LLJIT &jit() { return *JIT; }
  RemoteExecutor &remote() { return executorOf(*JIT); }

private:
  struct Step {
    uint64_t Number;
    Checkpoint Before;
    llvm::orc::ResourceTrackerSP Code;
    bool HasRun = false;
  };

  /// An object that is linked when it is first needed.
  struct Waiter {
    std::unique_ptr<llvm::MemoryBuffer> Object;
    uint64_t AddedBy, LastTriedBy = 0;
    llvm::orc::ResourceTrackerSP Code = nullptr;
  };

  Evaluator() = default;
  llvm::Error start(llvm::ArrayRef<std::string> ClangArguments);

  llvm::Error add(Waiter &Each);
  llvm::Error link(const CompiledInput &Input, const Step &Own);
  llvm::Error removeCode(const Step &Undone);
  llvm::Error keepOnlyEffects(const CompiledInput &Input, Step &Own);

  llvm::Error watch(llvm::function_ref<llvm::Error()> Work);
  llvm::Error call(llvm::StringRef Entry);
  llvm::Error save();
  llvm::Error restore();
  llvm::Error explain(llvm::Error Failure);
  std::pair<llvm::Error, bool> attempt(llvm::function_ref<llvm::Error()> Work);
  bool isConstructed(const CompiledInput &Input);

  /// The session's threads use these, and the waiters.
  std::mutex Mutex;
  std::optional<std::string> Value;
  std::optional<int> ExitStatus;
  bool IsCalling = false;
  uint64_t NextNumber = 1;

  std::unique_ptr<llvm::orc::LLJIT> JIT;
  std::list<Waiter> Waiters;

  std::optional<Duration> Timeout;
  int CancelFD = -1;
  std::optional<Checkpoint> Latest;
  bool HasThreads = false;
  uint64_t Restores = 0;
  std::deque<Step> History;
};

} // namespace outboard

#endif // OUTBOARD_CLANG_EVALUATOR_H
