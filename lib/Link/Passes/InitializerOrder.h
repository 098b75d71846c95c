//===- InitializerOrder.h - Which constructor runs first --------*- C++ -*-===//
///
/// \file
/// The one rule, for the tables of a graph and for the objects of a JITDylib:
/// by priority, and among equals in link order. Destructors are sorted in the
/// same way, and run from the last to the first.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_PASSES_INITIALIZERORDER_H
#define OUTBOARD_LINK_PASSES_INITIALIZERORDER_H

#include <cstdint>
#include <map>
#include <vector>

namespace outboard {

/// Between these come the numbers of __attribute__((constructor(N))).
namespace priority {
constexpr int64_t PreinitArray = INT64_MIN;
/// The function that the pieces of .init or .fini make.
constexpr int64_t InitFunction = INT64_MIN + 1;
constexpr int64_t Unspecified = INT64_MAX;
} // namespace priority

template <typename T> struct Prioritized {
  int64_t Priority;
  T Value;
};

/// \p Entries must be in link order.
template <typename T>
void sortByPriority(std::vector<Prioritized<T>> &Entries) {
  std::multimap<int64_t, T> Sorted;
  for (auto &[Priority, Value] : Entries)
    Sorted.emplace(Priority, Value);
  Entries.clear();
  for (auto &[Priority, Value] : Sorted)
    Entries.push_back({Priority, Value});
}

} // namespace outboard

#endif // OUTBOARD_LINK_PASSES_INITIALIZERORDER_H
