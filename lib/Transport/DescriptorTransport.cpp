//===- DescriptorTransport.cpp - Pipes and sockets ------------------------===//

#include "Transport/DescriptorTransport.h"
#include "Support/Error.h"

#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace llvm;

namespace outboard {

static struct stat statusOf(int FD) {
  struct stat Status = {};
  ::fstat(FD, &Status);
  return Status;
}

Expected<std::unique_ptr<DescriptorTransport>>
DescriptorTransport::create(Descriptor In, Descriptor Out) {
  Expected<EventFD> Stop = EventFD::create();
  if (!Stop)
    return Stop.takeError();
  return std::unique_ptr<DescriptorTransport>(
      new DescriptorTransport(std::move(In), std::move(Out), std::move(*Stop)));
}

DescriptorTransport::DescriptorTransport(Descriptor NewIn, Descriptor NewOut,
                                         EventFD Stop)
    : In(std::move(NewIn)), Out(std::move(NewOut)), Stop(std::move(Stop)) {
  struct stat OutStatus = statusOf(outFD());
  OutIdentity = {OutStatus.st_dev, OutStatus.st_ino};
  InIsSocket = S_ISSOCK(statusOf(In.get()).st_mode);
  OutIsSocket = S_ISSOCK(OutStatus.st_mode);
  if (!InIsSocket)
    In.setNonBlocking();
  if (!OutIsSocket && Out)
    Out.setNonBlocking();
}

bool DescriptorTransport::await(int FD, short Events, Deadline Until) {
  pollfd Watched[] = {{FD, Events, 0}, {Stop.fd(), POLLIN, 0}};
  return pollUntil(Watched, Until) && Watched[0].revents;
}

Transfer DescriptorTransport::nothingMoved() const {
  return IsShutDown ? Transfer::closed() : Transfer::timedOut();
}

Expected<Transfer> DescriptorTransport::read(MutableArrayRef<char> Buffer,
                                             Deadline Until) {
  // A reader usually has to wait, so it polls first; a writer usually doesn't.
  while (await(In.get(), POLLIN, Until)) {
    ssize_t Got = InIsSocket ? ::recv(In.get(), Buffer.data(), Buffer.size(),
                                      MSG_DONTWAIT)
                             : ::read(In.get(), Buffer.data(), Buffer.size());
    if (Got > 0)
      return Transfer::moved(Got);
    if (Got == 0 || errno == ECONNRESET)
      return Transfer::closed();
    if (errno != EAGAIN && errno != EINTR)
      return systemError("cannot read from the peer");
  }
  return nothingMoved();
}

Expected<Transfer> DescriptorTransport::write(ArrayRef<char> Bytes,
                                              Deadline Until) {
  do {
    ssize_t Sent = OutIsSocket ? ::send(outFD(), Bytes.data(), Bytes.size(),
                                        MSG_DONTWAIT | MSG_NOSIGNAL)
                               : writeWithoutSigpipe(outFD(), Bytes);
    if (Sent >= 0)
      return Transfer::moved(Sent);
    if (errno == EPIPE || errno == ECONNRESET)
      return Transfer::closed();
    if (errno != EAGAIN && errno != EINTR)
      return systemError("cannot write to the peer");
  } while (await(outFD(), POLLOUT, Until));
  return nothingMoved();
}

void DescriptorTransport::shutdown() {
  if (!IsShutDown.exchange(true))
    Stop.set();
}

void DescriptorTransport::moveOutOfTheWay() {
  rlimit Limit{};
  ::getrlimit(RLIMIT_NOFILE, &Limit);
  int Floor = int(std::clamp<rlim_t>(Limit.rlim_cur, 16, 1024)) - 8;
  In.moveUpTo(Floor);
  Out.moveUpTo(Floor);
  Stop.moveUpTo(Floor);
}

bool DescriptorTransport::isIntact() const {
  struct stat Status = statusOf(outFD());
  return OutIdentity == std::pair(Status.st_dev, Status.st_ino);
}

} // namespace outboard
