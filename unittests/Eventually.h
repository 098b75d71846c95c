//===- Eventually.h - Waiting for what gives no event -----------*- C++ -*-===//

#ifndef OUTBOARD_UNITTESTS_EVENTUALLY_H
#define OUTBOARD_UNITTESTS_EVENTUALLY_H

#include "outboard/Deadline.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <filesystem>
#include <fstream>
#include <thread>

namespace outboard::test {

/// Only a failing test waits long.
inline bool eventually(llvm::function_ref<bool()> Holds) {
  for (Deadline Until = std::chrono::seconds(60); !Until.hasPassed();
       std::this_thread::yield())
    if (Holds())
      return true;
  return false;
}

/// Whether every thread of Outboard's goes. One cleans up after a session that
/// its own handler has destroyed.
inline bool sessionThreadsEnd() {
  return eventually([] {
    for (const auto &Task :
         std::filesystem::directory_iterator("/proc/self/task"))
      if (std::string Name; std::ifstream(Task.path() / "comm") >> Name &&
                            Name.starts_with("outboard-"))
        return false;
    return true;
  });
}

} // namespace outboard::test

#endif
