//===- StagingArea.h - Where a call's large arguments go --------*- C++ -*-===//
///
/// \file
/// Through the channel, an array is copied twice or more, into pages that have
/// to be faulted in first. A local executor is instead given one that has been
/// copied once, into a segment that both sides keep mapped from call to call.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_CONTROLLER_STAGINGAREA_H
#define OUTBOARD_CONTROLLER_STAGINGAREA_H

#include "System/SharedSegment.h"

#include <mutex>

namespace outboard {

/// Serves one call at a time. Thread-safe.
class StagingArea {
public:
  /// A call that is given up on may still be using the segment, so that is kept
  /// for another only after noteAnswered().
  class Lease {
  public:
    Lease(StagingArea &Owner, SharedSegment Segment)
        : Owner(Owner), Segment(std::move(Segment)) {}
    ~Lease();

    char *base() const { return static_cast<char *>(Segment.base()); }
    const SharedSegment::Name &name() const { return Segment.name(); }
    void noteAnswered() { IsReusable = true; }

  private:
    StagingArea &Owner;
    SharedSegment Segment;
    bool IsReusable = false;
  };

  /// Null if the call should use the channel after all.
  std::unique_ptr<Lease> take(uint64_t Size);
  /// Frees the segment, and gives no more.
  void close();

private:
  std::mutex Mutex;
  SharedSegment Idle;
  bool IsLent = false, IsClosed = false;
};

} // namespace outboard

#endif // OUTBOARD_CONTROLLER_STAGINGAREA_H
