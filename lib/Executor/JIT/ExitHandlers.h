//===- ExitHandlers.h - The exit handlers of a JIT's objects ----*- C++ -*-===//
///
/// \file
/// libc's list of exit handlers won't do for a JIT, whose objects come and go:
/// an entry can leave that list only by running. So a JIT's objects register
/// theirs here, each under a handle of its own, which is a word that points to
/// the table.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_EXECUTOR_JIT_EXITHANDLERS_H
#define OUTBOARD_EXECUTOR_JIT_EXITHANDLERS_H

#include "Executor/Glibc/Exit.h"

#include "llvm/ExecutionEngine/Orc/Shared/ExecutorAddress.h"
#include "llvm/Support/Error.h"

#include <atomic>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <pthread.h>
#include <set>

namespace outboard {

/// Thread-safe.
class ExitHandlers : public std::enable_shared_from_this<ExitHandlers> {
public:
  using Handle = ExitHandlers *const *;

  /// \name What JIT'd code calls in place of __cxa_atexit and its like
  /// @{
  static int atExit(void (*Function)(void *), void *Argument, Handle Object);
  static int atThreadExit(void (*Function)(void *), void *Argument,
                          Handle Object);
  static int onExit(void (*Function)(int, void *), void *Argument,
                    Handle Object);
  /// @}

  /// See service::AddDestructors.
  using Slots = std::vector<std::pair<int64_t, llvm::orc::ExecutorAddr>>;
  llvm::Error addDestructors(llvm::orc::ExecutorAddr Object, uint64_t Order,
                             llvm::orc::ExecutorAddr LastConstructor,
                             const Slots &Functions);
  /// Calls the function that each of \p Words points to.
  void runInitializers(const std::vector<llvm::orc::ExecutorAddr> &Words);
  /// Has exit() come here before it runs what libc has been given so far.
  void moveToFront();
  /// A library has given libc a handler. Those that come later must run first.
  void noteForeignHandler() { IsBehind = true; }
  /// A library that is never closed has one for the serving thread.
  void addForLibrary(void (*Function)(void *), void *Argument);
  /// Runs those, from any thread, and keeps exit() from coming here at all.
  void finish(pthread_t ServingThread);

  /// Runs those objects' handlers: this thread's, and then the process's.
  void runFor(const std::vector<llvm::orc::ExecutorAddr> &Handles);
  llvm::Error forget(llvm::orc::ExecutorAddr Object);
  void spare(llvm::orc::ExecutorAddr Object,
             const std::vector<llvm::orc::ExecutorAddr> &Arguments);

  /// \name Around a fork, which only the calling thread survives
  /// @{
  void beforeFork() { Mutex.lock(); }
  void afterFork(bool IsChild);
  /// @}

private:
  /// Stands for the process, where a thread is expected.
  static constexpr pthread_t Process = 0;

  struct Handler {
    void (*Function)(void *);
    void *Argument;
    Handle Object;
    /// In place of Function.
    void (*WithStatus)(int, void *) = nullptr;
  };
  struct DestructorTable {
    uint64_t Order;
    llvm::orc::ExecutorAddr LastConstructor;
    Slots Functions;
  };
  struct ThreadExitHook;
  using Key = std::pair<pthread_t, uint64_t>;

  void add(pthread_t Thread, Handler New);
  /// Runs, newest first, those of \p Objects, or with none given, all.
  void run(pthread_t Thread, const std::set<Handle> *Objects = nullptr,
           std::optional<int> Status = std::nullopt, uint64_t Oldest = 0);
  void runAtExit(int Status);
  /// These two need the lock.
  void hook();
  void dropDestructors(Handle Object);

  std::mutex Mutex;
  uint64_t Added = 0;
  std::map<Key, Handler> Handlers;
  std::map<Handle, std::set<Key>> KeysByObject;
  std::map<Handle, DestructorTable> Destructors;
  /// Those of their last constructors that have yet to run.
  std::set<llvm::orc::ExecutorAddr> Unconstructed;
  std::optional<ExitHook> AtProcessExit;
  std::list<ExitHook> AheadOfLibraries;
  std::atomic<bool> IsBehind{false};
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_JIT_EXITHANDLERS_H
