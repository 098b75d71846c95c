//===- MessageQueue.h - Handing values to a thread that polls ---*- C++ -*-===//

#ifndef OUTBOARD_SYSTEM_MESSAGEQUEUE_H
#define OUTBOARD_SYSTEM_MESSAGEQUEUE_H

#include "System/Descriptor.h"

#include <mutex>
#include <vector>

namespace outboard {

template <typename T> class Mailbox {
public:
  explicit Mailbox(Doorbell HasMail) : HasMail(std::move(HasMail)) {}

  /// Readable after post() or wake(), until takeAll().
  int fd() const { return HasMail.fd(); }
  void wake() const { HasMail.ring(); }

  void post(T Letter) {
    std::lock_guard Lock(Mutex);
    Letters.push_back(std::move(Letter));
    HasMail.ring();
  }

  std::vector<T> takeAll() {
    std::lock_guard Lock(Mutex);
    HasMail.clear();
    return std::exchange(Letters, {});
  }

private:
  Doorbell HasMail;
  std::mutex Mutex;
  std::vector<T> Letters;
};

} // namespace outboard

#endif // OUTBOARD_SYSTEM_MESSAGEQUEUE_H
