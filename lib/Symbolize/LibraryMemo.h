//===- LibraryMemo.h - Places in libraries, for every session ---*- C++ -*-===//
///
/// \file
/// libc's debug file takes longer to read than an executor does to start and
/// crash. A build ID names its contents, so what one session has found there is
/// good for the next.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_SYMBOLIZE_LIBRARYMEMO_H
#define OUTBOARD_SYMBOLIZE_LIBRARYMEMO_H

#include "Symbolize/SourceLocation.h"

#include <map>
#include <mutex>

namespace outboard {

/// Thread-safe. It never waits, since the host may have forked while another
/// thread was here.
class LibraryMemo {
public:
  /// A library's path and build ID, and an offset.
  using Place = std::pair<std::string, uint64_t>;

  static LibraryMemo &get() {
    // A session may outlast the host's static destructors.
    static LibraryMemo &Only = *new LibraryMemo;
    return Only;
  }

  /// Empty if it isn't known.
  InliningChain find(const Place &Where) {
    std::unique_lock Lock(Mutex, std::try_to_lock);
    return Lock && Known.contains(Where) ? Known[Where] : InliningChain();
  }

  void add(Place Where, InliningChain Chain) {
    std::unique_lock Lock(Mutex, std::try_to_lock);
    if (Lock && Known.size() < MaxPlaces)
      Known.emplace(std::move(Where), std::move(Chain));
  }

private:
  static constexpr size_t MaxPlaces = 1024;

  std::mutex Mutex;
  std::map<Place, InliningChain> Known;
};

} // namespace outboard

#endif // OUTBOARD_SYMBOLIZE_LIBRARYMEMO_H
