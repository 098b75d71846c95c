//===- MessageQueue.h - Handing values to a thread that polls ---*- C++ -*-===//

#ifndef OUTBOARD_SYSTEM_MESSAGEQUEUE_H
#define OUTBOARD_SYSTEM_MESSAGEQUEUE_H

#include "System/Descriptor.h"

#include <mutex>
#include <vector>

namespace outboard {

template <typename T> class MessageQueue {
public:
  explicit MessageQueue(EventFD NotEmpty) : NotEmpty(std::move(NotEmpty)) {}

  /// Readable after post() or wake(), until takeAll().
  int fd() const { return NotEmpty.fd(); }
  void wake() const { NotEmpty.set(); }

  /// With \p Limit items waiting, this one takes the place of the newest, if
  /// that was posted with a limit too.
  void post(T Item, size_t Limit = SIZE_MAX) {
    std::lock_guard Lock(Mutex);
    if (Items.size() >= Limit && IsNewestExpendable)
      Items.pop_back();
    IsNewestExpendable = Limit != SIZE_MAX;
    Items.push_back(std::move(Item));
    NotEmpty.set();
  }

  std::vector<T> takeAll() {
    std::lock_guard Lock(Mutex);
    NotEmpty.clear();
    return std::exchange(Items, {});
  }

private:
  EventFD NotEmpty;
  std::mutex Mutex;
  std::vector<T> Items;
  bool IsNewestExpendable = false;
};

} // namespace outboard

#endif // OUTBOARD_SYSTEM_MESSAGEQUEUE_H
