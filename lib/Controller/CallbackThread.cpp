//===- CallbackThread.cpp - Where a user's callbacks run ------------------===//

#include "Controller/CallbackThread.h"
#include "System/Time.h"

using namespace llvm;

namespace outboard {

Error CallbackThread::start(std::shared_ptr<const void> Owner) {
  auto Body = [this, Owner = std::move(Owner)] {
    Thread::setOwner(Owner.get());
    run();
  };
  return Thread::start("outboard-notify", std::move(Body)).moveInto(Runner);
}

void CallbackThread::post(TimerQueue::Action Run, Deadline When) {
  std::lock_guard Lock(Mutex);
  Actions.add(When, std::move(Run));
  Changed.notify_all();
}

size_t CallbackThread::backlog() {
  std::lock_guard Lock(Mutex);
  return Actions.size();
}

bool CallbackThread::finish(Deadline Until) {
  std::unique_lock Lock(Mutex);
  IsFinishing = true;
  Changed.notify_all();
  return waitUntil(Changed, Lock, Until, [&] { return HasFinished; });
}

void CallbackThread::run() {
  std::unique_lock Lock(Mutex);
  for (;;) {
    if (TimerQueue::Action Due = Actions.takeDue()) {
      Lock.unlock();
      std::exchange(Due, nullptr)();
      Lock.lock();
    } else if (IsFinishing) {
      break;
    } else {
      Deadline Next = Actions.next();
      waitUntil(Changed, Lock, Next,
                [&] { return IsFinishing || Actions.next() < Next; });
    }
  }
  HasFinished = true;
  Changed.notify_all();
}

} // namespace outboard
