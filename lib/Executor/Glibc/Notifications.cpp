//===- Notifications.cpp - Functions that libc runs on its threads --------===//
///
/// \file
/// libc starts the thread for a SIGEV_THREAD function by itself, with no room
/// for a JIT's thread-locals. These stand in front of every function that takes
/// one, and have it run on a thread of the caller's ThreadGroup.
///
/// Only the function is replaced, and never its value: an aiocb is read long
/// after the call, and may be edited and submitted again.
///
//===----------------------------------------------------------------------===//

#include "Executor/Glibc/ThreadGroup.h"
#include "Executor/Glibc/Warning.h"

#include "llvm/ADT/STLExtras.h"

#include <aio.h>
#include <array>
#include <csignal>
#include <dlfcn.h>
#include <mqueue.h>
#include <mutex>
#include <netdb.h>
#include <optional>

using namespace llvm;

namespace outboard {

namespace {
using NotifyFunction = void (*)(sigval);

/// Set once, since a last notification may come at any time.
struct NotifyTarget {
  NotifyFunction Function = nullptr;
  std::weak_ptr<ThreadGroup> Group;
};
} // namespace

static constexpr size_t MaxNotifyTargets = 256;
static std::mutex NotifyMutex;
static std::array<NotifyTarget *, MaxNotifyTargets> NotifyTargets;

[[gnu::noinline]] static void notifyInGroup(size_t Index, sigval Value) {
  std::unique_lock Lock(NotifyMutex);
  const NotifyTarget &Target = *NotifyTargets[Index];
  Lock.unlock();
  std::shared_ptr<ThreadGroup> Group = Target.Group.lock();
  if (!Group)
    return;

  // This thread has the sizes that the caller asked for.
  size_t StackSize = 0, GuardSize = 0;
  pthread_attr_t Attributes;
  if (::pthread_getattr_np(::pthread_self(), &Attributes) == 0) {
    ::pthread_attr_getstacksize(&Attributes, &StackSize);
    ::pthread_attr_getguardsize(&Attributes, &GuardSize);
    ::pthread_attr_destroy(&Attributes);
  }
  ::pthread_attr_init(&Attributes);
  ::pthread_attr_setstacksize(&Attributes, StackSize);
  ::pthread_attr_setguardsize(&Attributes, GuardSize);
  ::pthread_attr_setdetachstate(&Attributes, PTHREAD_CREATE_DETACHED);

  using Call = std::pair<NotifyFunction, sigval>;
  auto Run = [](void *Due) -> void * {
    auto [Function, Value] = *std::unique_ptr<Call>(static_cast<Call *>(Due));
    Function(Value);
    return nullptr;
  };
  auto *Due = new Call(Target.Function, Value);
  if (pthread_t Own; Group->spawn(&Own, &Attributes, Run, Due) != 0)
    delete Due;
}

/// One for each target.
static constexpr auto StandIns = []<size_t... I>(std::index_sequence<I...>) {
  return std::array<NotifyFunction, sizeof...(I)>{
      [](sigval Value) { notifyInGroup(I, Value); }...};
}(std::make_index_sequence<MaxNotifyTargets>());

static void redirect(sigevent &Event) {
  std::shared_ptr<ThreadGroup> Group = ThreadGroup::current();
  if (!Group || Event.sigev_notify != SIGEV_THREAD ||
      is_contained(StandIns, Event.sigev_notify_function))
    return;
  std::lock_guard Lock(NotifyMutex);
  for (auto [Target, StandIn] : zip_equal(NotifyTargets, StandIns)) {
    if (!Target)
      Target = new NotifyTarget{Event.sigev_notify_function, Group};
    if (Target->Function == Event.sigev_notify_function &&
        Target->Group.lock() == Group) {
      Event.sigev_notify_function = StandIn;
      return;
    }
  }
  printWarning("only the first " + Twine(MaxNotifyTargets) +
               " SIGEV_THREAD functions may use JIT'd thread-local variables");
}

namespace {
/// For an event that libc copies during the call.
class Redirected {
public:
  explicit Redirected(const sigevent *Given) {
    if (Given)
      redirect(Event.emplace(*Given));
  }
  operator sigevent *() { return Event ? &*Event : nullptr; }

private:
  std::optional<sigevent> Event;
};
} // namespace

template <typename ControlBlock>
static ControlBlock *redirectRequest(ControlBlock *Request) {
  if (Request)
    redirect(Request->aio_sigevent);
  return Request;
}

template <typename ControlBlock>
static ControlBlock *const *redirectRequests(ControlBlock *const *Requests,
                                             int Count) {
  for (int I = 0; I < Count; ++I)
    redirectRequest(Requests[I]);
  return Requests;
}

} // namespace outboard

using outboard::Redirected;
using outboard::redirectRequest;
using outboard::redirectRequests;

#define LIBCS(Name)                                                            \
  ([] {                                                                        \
    static auto *const Next =                                                  \
        reinterpret_cast<decltype(Name) *>(::dlsym(RTLD_NEXT, #Name));         \
    return Next;                                                               \
  }())

extern "C" {

int timer_create(clockid_t Clock, sigevent *Event, timer_t *Timer) noexcept {
  return LIBCS(timer_create)(Clock, Redirected(Event), Timer);
}

int mq_notify(mqd_t Queue, const sigevent *Event) noexcept {
  return LIBCS(mq_notify)(Queue, Redirected(Event));
}

int getaddrinfo_a(int Mode, gaicb *Requests[], int Count, sigevent *Event) {
  return LIBCS(getaddrinfo_a)(Mode, Requests, Count, Redirected(Event));
}

int aio_read(aiocb *Request) noexcept {
  return LIBCS(aio_read)(redirectRequest(Request));
}

int aio_read64(aiocb64 *Request) noexcept {
  return LIBCS(aio_read64)(redirectRequest(Request));
}

int aio_write(aiocb *Request) noexcept {
  return LIBCS(aio_write)(redirectRequest(Request));
}

int aio_write64(aiocb64 *Request) noexcept {
  return LIBCS(aio_write64)(redirectRequest(Request));
}

int aio_fsync(int Operation, aiocb *Request) noexcept {
  return LIBCS(aio_fsync)(Operation, redirectRequest(Request));
}

int aio_fsync64(int Operation, aiocb64 *Request) noexcept {
  return LIBCS(aio_fsync64)(Operation, redirectRequest(Request));
}

int lio_listio(int Mode, aiocb *const Requests[], int Count,
               sigevent *Event) noexcept {
  return LIBCS(lio_listio)(Mode, redirectRequests(Requests, Count), Count,
                           Redirected(Event));
}

int lio_listio64(int Mode, aiocb64 *const Requests[], int Count,
                 sigevent *Event) noexcept {
  return LIBCS(lio_listio64)(Mode, redirectRequests(Requests, Count), Count,
                             Redirected(Event));
}
}

#undef LIBCS
