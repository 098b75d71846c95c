//===- Descriptor.cpp - Owned file descriptors ----------------------------===//

#include "System/Descriptor.h"
#include "Support/Error.h"
#include "System/Limits.h"
#include "System/Signals.h"
#include "System/Time.h"
#include "System/Uninstrumented.h"

#include <algorithm>
#include <dirent.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

using namespace llvm;

namespace outboard {

Descriptor::~Descriptor() {
  if (FD >= 0)
    ::close(FD);
}

Expected<Descriptor> Descriptor::adopt(int Result, const Twine &What) {
  if (Result < 0)
    return systemError(What);
  Descriptor Owned(Result);
  if (Result <= STDERR_FILENO)
    return duplicate(Result);
  return Owned;
}

Expected<Descriptor> Descriptor::duplicate(int FD, int AtLeast) {
  int Copy = ::fcntl(FD, F_DUPFD_CLOEXEC, AtLeast);
  if (Copy < 0)
    return systemError("cannot use descriptor " + Twine(FD));
  return Descriptor(Copy);
}

Expected<Descriptor> Descriptor::createSealedMemory(const char *Name,
                                                    size_t Size) {
  const char *What = "cannot create shared memory";
  // Past this limit, ftruncate() would kill the host with SIGXFSZ.
  if (rlimit Files{};
      ::getrlimit(RLIMIT_FSIZE, &Files) == 0 && Files.rlim_cur < Size)
    return systemError(What, EFBIG);
  Expected<Descriptor> Memory =
      adopt(::memfd_create(Name, MFD_CLOEXEC | MFD_ALLOW_SEALING), What);
  if (Memory && (::ftruncate(Memory->get(), off_t(Size)) != 0 ||
                 ::fcntl(Memory->get(), F_ADD_SEALS,
                         F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0))
    return systemError(What);
  return Memory;
}

void Descriptor::setNonBlocking() const {
  ::fcntl(FD, F_SETFL, ::fcntl(FD, F_GETFL) | O_NONBLOCK);
}

void Descriptor::moveUpTo(int AtLeast) {
  if (*this)
    consumeError(duplicate(FD, AtLeast).moveInto(*this));
}

template <typename Pair>
static Expected<Pair> adoptPair(const int (&FDs)[2], const char *What) {
  Descriptor Waiting(FDs[1]);
  Expected<Descriptor> First = Descriptor::adopt(FDs[0], What);
  if (!First)
    return First.takeError();
  Expected<Descriptor> Second = Descriptor::adopt(Waiting.release(), What);
  if (!Second)
    return Second.takeError();
  return Pair{std::move(*First), std::move(*Second)};
}

void Descriptor::moveOutOfTheWay() {
  moveUpTo(int(std::clamp<rlim_t>(softLimit(RLIMIT_NOFILE), 16, 1024)) - 8);
}

Descriptor::Identity Descriptor::identity() const {
  struct stat Status = {};
  ::fstat(FD, &Status);
  return {Status.st_dev, Status.st_ino};
}

Expected<Pipe> Pipe::create() {
  int FDs[2] = {-1, -1};
  std::ignore = ::pipe2(FDs, O_CLOEXEC);
  return adoptPair<Pipe>(FDs, "cannot create a pipe");
}

Expected<Pipe> Pipe::createWide() {
  Expected<SocketPair> Ends = SocketPair::create(SOCK_STREAM);
  if (!Ends)
    return Ends.takeError();
  // The system may give less.
  constexpr int Room = 1 << 20;
  ::setsockopt(Ends->Far.get(), SOL_SOCKET, SO_SNDBUF, &Room, sizeof(Room));
  return Pipe{std::move(Ends->Near), std::move(Ends->Far)};
}

Expected<PipePair> PipePair::create(Expected<Pipe> (*Make)()) {
  Expected<Pipe> ToFar = Make();
  if (!ToFar)
    return ToFar.takeError();
  Expected<Pipe> ToNear = Make();
  if (!ToNear)
    return ToNear.takeError();
  return PipePair{{std::move(ToNear->Read), std::move(ToFar->Write)},
                  {std::move(ToFar->Read), std::move(ToNear->Write)}};
}

Expected<SocketPair> SocketPair::create(int Type) {
  int FDs[2];
  if (::socketpair(AF_UNIX, Type | SOCK_CLOEXEC, 0, FDs) != 0)
    FDs[0] = FDs[1] = -1;
  return adoptPair<SocketPair>(FDs, "cannot create a socket pair");
}

Expected<EventFD> EventFD::create() {
  Expected<Descriptor> Counter = Descriptor::adopt(
      ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot create an eventfd");
  if (!Counter)
    return Counter.takeError();
  return EventFD(std::move(*Counter));
}

void EventFD::set() const { ::eventfd_write(Counter.get(), 1); }

void EventFD::clear() const {
  eventfd_t Count;
  ::eventfd_read(Counter.get(), &Count);
}

// It runs in the child that spawn() makes, on its parent's memory.
OUTBOARD_UNINSTRUMENTED void closeRange(unsigned First, unsigned Last,
                                        bool OnlyOnExec) {
  // That takes Linux 5.9, or with the flag 5.11, and a container may refuse it.
  if (::syscall(SYS_close_range, First, Last,
                OnlyOnExec ? CLOSE_RANGE_CLOEXEC : 0) == 0)
    return;
  long List = ::syscall(SYS_openat, AT_FDCWD, "/proc/self/fd",
                        O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  alignas(dirent64) char Entries[1024];
  for (long Size; (Size = ::syscall(SYS_getdents64, List, Entries,
                                    sizeof(Entries))) > 0;) {
    for (char *At = Entries; At != Entries + Size;) {
      const auto *Entry = reinterpret_cast<dirent64 *>(At);
      At += Entry->d_reclen;
      unsigned FD = 0;
      for (const char *Digit = Entry->d_name; *Digit; ++Digit)
        FD = FD * 10 + (*Digit - '0');
      if (*Entry->d_name == '.' || FD == List || FD < First || FD > Last)
        continue;
      OnlyOnExec ? ::syscall(SYS_fcntl, FD, F_SETFD, FD_CLOEXEC)
                 : ::syscall(SYS_close, FD);
    }
  }
  ::syscall(SYS_close, List);
}

bool pollUntil(MutableArrayRef<pollfd> Watched, Deadline Until) {
  for (;;) {
    timespec Left = toTimespec(Until.remaining());
    int Ready = ::ppoll(Watched.data(), Watched.size(),
                        Until.isNever() ? nullptr : &Left, nullptr);
    if (Ready >= 0 || errno != EINTR)
      return Ready > 0;
  }
}

Error writeAll(int FD, StringRef Bytes, const Twine &What) {
  while (!Bytes.empty()) {
    ssize_t Written = ::write(FD, Bytes.data(), Bytes.size());
    if (Written < 0 && errno != EINTR)
      return systemError(What);
    Bytes = Bytes.drop_front(std::max<ssize_t>(Written, 0));
  }
  return Error::success();
}

ssize_t writeWithoutSigpipe(int FD, ArrayRef<char> Bytes) {
  sigset_t Sigpipe = signalSet({SIGPIPE});
  BlockedSignals Blocked(Sigpipe);
  // A SIGPIPE that the host had already blocked and left pending is its own.
  sigset_t Pending = signalSet({});
  if (sigismember(&Blocked.previous(), SIGPIPE))
    ::sigpending(&Pending);

  ssize_t Written = ::write(FD, Bytes.data(), Bytes.size());
  int Errno = errno;
  // A reader that leaves midway gives a short count and the signal too.
  bool MayHaveRaised =
      Written < 0 ? Errno == EPIPE : size_t(Written) < Bytes.size();
  if (MayHaveRaised && !sigismember(&Pending, SIGPIPE)) {
    timespec NoWait{};
    ::sigtimedwait(&Sigpipe, nullptr, &NoWait);
  }
  errno = Errno;
  return Written;
}

} // namespace outboard
