//===- PolledFile.cpp - Reads and writes that never wait ------------------===//

#include "Remote/Relay/PolledFile.h"
#include "Support/SPS.h"

#include <climits>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace llvm;

namespace outboard::relay {

PolledFile::PolledFile(Descriptor Own) : File(std::move(Own)) {
  File.setNonBlocking();
}

/// Opening the master side again would make a new terminal.
static bool isTerminalSlave(int FD) {
  unsigned Number = 0;
  return ::isatty(FD) && ::ioctl(FD, TIOCGPTN, &Number) != 0;
}

static Descriptor reopen(int FD, int Access) {
  int Granted = ::fcntl(FD, F_GETFL) & O_ACCMODE;
  if (Granted != Access && Granted != O_RDWR)
    return {};
  std::string Path = "/proc/thread-self/fd/" + std::to_string(FD);
  int Copy = ::open(Path.c_str(), Access | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  return expectedToOptional(Descriptor::adopt(Copy, Path))
      .value_or(Descriptor());
}

Expected<PolledFile> PolledFile::borrow(int FD, Direction Use) {
  PolledFile Result;
  struct stat Status = {};
  if (::fstat(FD, &Status) != 0)
    return Result;
  if (Error Err = Descriptor::duplicate(FD).moveInto(Result.File))
    return Err;
  if (S_ISSOCK(Status.st_mode)) {
    Result.How = Method::Socket;
  } else if (!S_ISREG(Status.st_mode)) {
    if (S_ISFIFO(Status.st_mode) || isTerminalSlave(FD))
      Result.Reopened = reopen(FD, Use == Reading ? O_RDONLY : O_WRONLY);
    Result.How = Result.Reopened ? Method::Direct : Method::PollFirst;
  }
  return Result;
}

bool PolledFile::isReady(short Events) const {
  pollfd Watched{File.get(), Events, 0};
  return How != Method::PollFirst || pollUntil(Watched, Deadline::immediate());
}

static Expected<Transfer> explainFailure() {
  if (errno == EAGAIN || errno == EINTR)
    return Transfer::timedOut();
  if (errno == EPIPE || errno == ECONNRESET)
    return Transfer::closed();
  return errorCodeToError(errnoAsErrorCode());
}

Expected<Transfer> PolledFile::read(MutableArrayRef<char> Buffer) {
  if (!isReady(POLLIN))
    return Transfer::timedOut();
  ssize_t Got =
      How == Method::Socket
          ? ::recv(fdForIO(), Buffer.data(), Buffer.size(), MSG_DONTWAIT)
          : ::read(fdForIO(), Buffer.data(), Buffer.size());
  if (Got < 0)
    return explainFailure();
  return Got ? Transfer::moved(Got) : Transfer::closed();
}

Expected<Transfer> PolledFile::write(StringRef Bytes) {
  if (!isReady(POLLOUT))
    return Transfer::timedOut();
  // That much is what poll() promises room for.
  if (How == Method::PollFirst)
    Bytes = Bytes.take_front(PIPE_BUF);
  ssize_t Sent = How == Method::Socket
                     ? ::send(fdForIO(), Bytes.data(), Bytes.size(),
                              MSG_DONTWAIT | MSG_NOSIGNAL)
                     : writeWithoutSigpipe(fdForIO(), asBytes(Bytes));
  if (Sent < 0)
    return explainFailure();
  return Transfer::moved(Sent);
}

} // namespace outboard::relay
