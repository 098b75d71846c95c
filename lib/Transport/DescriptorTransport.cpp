//===- DescriptorTransport.cpp - Pipes and sockets ------------------------===//

#include "Transport/DescriptorTransport.h"
#include "Support/Error.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace llvm;

namespace outboard {

static bool isSocket(int FD) {
  struct stat Status = {};
  ::fstat(FD, &Status);
  return S_ISSOCK(Status.st_mode);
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
  OutIdentity = output().identity();
  InIsSocket = isSocket(In.get());
  OutIsSocket = isSocket(outFD());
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
  In.moveOutOfTheWay();
  Out.moveOutOfTheWay();
  Stop.moveOutOfTheWay();
}

bool DescriptorTransport::isIntact() const {
  return OutIdentity == output().identity();
}

} // namespace outboard
