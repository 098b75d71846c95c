//===- Routes.h - Tests that run locally and over a relay -------*- C++ -*-===//

#ifndef OUTBOARD_UNITTESTS_ROUTES_H
#define OUTBOARD_UNITTESTS_ROUTES_H

#include "Checkpoints.h"

namespace outboard::test {

/// Unlike a matcher, it is quick, and prints no megabytes when it fails.
template <typename T>
bool areAll(const std::vector<T> &Values, const T &Wanted) {
  return llvm::count(Values, Wanted) == std::ssize(Values);
}

/// Set the options, and then use remote().
class OnEachRoute : public testing::TestWithParam<const char *> {
protected:
  RemoteExecutor &remote() {
    if (!Remote)
      Remote = Must(launch(Options));
    return *Remote;
  }

  /// One of DataLibrary.cpp's, or of libc's.
  template <typename Signature>
  RemoteFunction<Signature> function(llvm::StringRef Name) {
    return {remote(), lookUp(remote(), Name,
                             builtLibrary(OUTBOARD_DATA_LIBRARY).c_str())};
  }

  /// Crashes the executor, and restores it.
  void crashAndRestore(const Checkpoint &Mark) {
    ASSERT_TRUE(haltOf(function<int()>("abort")()));
    Must(Mark.restore());
  }

  /// Before the executor, whose callbacks write to them.
  std::string Out, Err;
  LaunchOptions Options = onRoute(GetParam());
  std::unique_ptr<RemoteExecutor> Remote;
};

/// A checkpoint needs an executor with no sanitizer's thread in it.
class CheckpointedData : public OnEachRoute {};

#define OUTBOARD_ON_EACH_ROUTE(Suite)                                          \
  INSTANTIATE_TEST_SUITE_P(, Suite, routes({"ring", "relay"}),                 \
                           [](const auto &Info) { return Info.param; })

} // namespace outboard::test

#endif // OUTBOARD_UNITTESTS_ROUTES_H
