//===- CounterLibrary.cpp - A library with state of its own ---------------===//

#include <cstdlib>

static int Count;

[[gnu::constructor]] static void construct() {
  if (std::getenv("CRASH_WHEN_LOADED"))
    std::abort();
  Count = 500;
}

extern "C" int addToCount(int Amount) { return Count += Amount; }
