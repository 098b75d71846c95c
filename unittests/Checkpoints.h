//===- Checkpoints.h - What the tests of checkpoints share ------*- C++ -*-===//

#ifndef OUTBOARD_UNITTESTS_CHECKPOINTS_H
#define OUTBOARD_UNITTESTS_CHECKPOINTS_H

#include "JIT.h"
#include "Launched.h"
#include "outboard/Checkpoint.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

#include <filesystem>
#include <future>
#include <semaphore>

namespace outboard::test {

/// Inside utils/with-aarch64, there is only the route to the guest.
inline auto routes(std::vector<const char *> Local) {
  return testing::ValuesIn(std::getenv("OUTBOARD_GUEST") ? std::vector{"guest"}
                                                         : Local);
}

/// One of the tests' libraries. utils/run-aarch64 builds the guest's.
inline std::string builtLibrary(const std::filesystem::path &Own) {
  const char *Directory = std::getenv("OUTBOARD_GUEST_LIBRARIES");
  return Directory ? Directory / Own.filename() : Own;
}

inline LaunchOptions onRoute(llvm::StringRef Route) {
  LaunchOptions Options;
  if (Route == "guest") {
    Options.Connect = std::getenv("OUTBOARD_GUEST");
    Options.KeyFile = std::getenv("OUTBOARD_GUEST_KEY");
    Options.StdinFD = -1;
  }
  if (Route == "pipe")
    Options.Transport = TransportKind::Pipe;
  if (Route == "relay") {
    Options.Via = {"env"};
    Options.StdinFD = -1;
  }
  return Options;
}

#define OUTBOARD_SKIP_IN_GUEST(Why)                                            \
  if (!Options.Connect.empty())                                                \
  GTEST_SKIP() << (Why)

/// The Outcome of the halt that a call failed with, if it did.
template <typename T> std::optional<Outcome> haltOf(llvm::Expected<T> Call) {
  std::optional<Outcome> Ending;
  llvm::consumeError(llvm::handleErrors(
      Call.takeError(), [&](const Halted &E) { Ending = E.outcome(); }));
  return Ending;
}

inline bool hasFrame(const Outcome &Ending, llvm::StringRef Function) {
  return llvm::any_of(Ending.Backtrace, [&](const StackFrame &Each) {
    return Each.Function == Function;
  });
}

inline llvm::orc::ThreadSafeModule returning(llvm::StringRef Name, int Value) {
  return parseIR(
      llvm::formatv("define i32 @{0}(i32 %n) {{ ret i32 {1} }", Name, Value));
}

class Checkpointed : public testing::TestWithParam<const char *> {
protected:
  LaunchOptions Options = onRoute(GetParam());
};

/// A file that the loader takes for a library that it has never seen.
class FreshLibrary {
public:
  FreshLibrary() {
    Must(llvm::errorCodeToError(
        llvm::sys::fs::createTemporaryFile("counter", "so", Path)));
    std::filesystem::copy_file(
        builtLibrary(OUTBOARD_COUNTER_LIBRARY), path(),
        std::filesystem::copy_options::overwrite_existing);
  }
  FreshLibrary(const FreshLibrary &) = delete;
  ~FreshLibrary() { std::filesystem::remove(path()); }

  const char *path() { return Path.c_str(); }

private:
  llvm::SmallString<64> Path;
};

/// A lazy JIT, which can be given eager code too, with a few functions in it.
class Workspace {
public:
  explicit Workspace(const LaunchOptions &Options)
      : JIT(makeJIT<llvm::orc::LLLazyJITBuilder>(Options)),
        Remote(executorOf(*JIT)) {
    Must(expose(*JIT, "announce", [this] { Announced.release(); }));
    Must(JIT->addIRModule(parseIR(R"(
      @total = global i32 0
      @kept = global ptr null
      declare void @announce()
      define i32 @add(i32 %n) {
        %old = load i32, ptr @total
        %new = add i32 %old, %n
        store i32 %new, ptr @total
        ret i32 %new
      }
      define i32 @crash(i32 %n) uwtable {
        store volatile i32 %n, ptr inttoptr (i64 16 to ptr)
        ret i32 0
      }
      define i32 @spin(i32 %n) uwtable {
        call void @announce()
        br label %loop
      loop:
        store volatile i32 %n, ptr @total
        br label %loop
      }
      define void @keep(ptr %function) {
        store ptr %function, ptr @kept
        ret void
      }
      define i32 @callKept(i32 %n) uwtable {
        %function = load ptr, ptr @kept
        %result = call i32 %function(i32 %n)
        ret i32 %result
      })")));
    address("add");
  }

  llvm::orc::ExecutorAddr address(llvm::StringRef Name) {
    return Must(JIT->lookup(Name));
  }

  llvm::Expected<int> call(llvm::StringRef Name, int Argument = 0) {
    return callIn(Remote, Name, Argument);
  }
  llvm::Expected<int> callIn(RemoteExecutor &Which, llvm::StringRef Name,
                             int Argument = 0) {
    return RemoteFunction<int(int)>(Which, address(Name))(Argument);
  }

  void keep(llvm::orc::ExecutorAddr Function) {
    Must(RemoteFunction<void(void *)>(Remote, address("keep"))(Function));
  }

  /// Returns once a call that never ends is running.
  std::future<llvm::Expected<int>> spinIn(RemoteExecutor &Which) {
    auto Result = std::async(std::launch::async,
                             [this, &Which] { return callIn(Which, "spin"); });
    Announced.acquire();
    return Result;
  }

  std::counting_semaphore<> Announced{0};
  std::unique_ptr<llvm::orc::LLLazyJIT> JIT;
  RemoteExecutor &Remote;
};

} // namespace outboard::test

#endif // OUTBOARD_UNITTESTS_CHECKPOINTS_H
