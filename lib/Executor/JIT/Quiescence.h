//===- Quiescence.h - Making the program fit to be forked -------*- C++ -*-===//

#ifndef OUTBOARD_EXECUTOR_JIT_QUIESCENCE_H
#define OUTBOARD_EXECUTOR_JIT_QUIESCENCE_H

#include <vector>

namespace outboard {

/// Has each OpenMP runtime end its threads, which it would otherwise wait for
/// in a fork. It starts them again when it needs them.
class PausedOpenMP {
public:
  PausedOpenMP();
  PausedOpenMP(const PausedOpenMP &) = delete;
  ~PausedOpenMP();

private:
  /// LLVM's runtime forgets this setting.
  struct ThreadCount {
    void (*Set)(int);
    int Count;
  };
  std::vector<ThreadCount> Settings;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_JIT_QUIESCENCE_H
