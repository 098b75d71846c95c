//===- TLSCarrier.cpp - Reaching an `executor --listen` server ------------===//

#include "Remote/Carriers/Carriers.h"
#include "Remote/Server/TLS.h"
#include "Support/Error.h"
#include "System/MessageQueue.h"
#include "System/Socket.h"

using namespace llvm;
using namespace outboard::relay;

namespace outboard {

using Addresses = std::vector<SocketAddress>;

/// False if \p CancelFD became readable first.
static bool await(int FD, short Events, int CancelFD) {
  pollfd Watched[] = {{FD, Events, 0}, {CancelFD, POLLIN, 0}};
  pollUntil(Watched, Deadline::never());
  return !Watched[1].revents;
}

/// Nothing can interrupt getaddrinfo(), so it gets a thread that can be left
/// behind.
static Expected<Addresses> resolveOrCancel(const Endpoint &Where,
                                           int CancelFD) {
  Expected<EventFD> IsDone = EventFD::create();
  if (!IsDone)
    return IsDone.takeError();
  auto Answer =
      std::make_shared<MessageQueue<std::pair<Addresses, std::string>>>(
          std::move(*IsDone));
  Expected<Thread> Resolver = Thread::start("outboard-lookup", [Answer, Where] {
    if (Expected<Addresses> Found = resolve(Where))
      Answer->post({std::move(*Found), ""});
    else
      Answer->post({{}, toString(Found.takeError())});
  });
  if (!Resolver)
    return Resolver.takeError();
  if (!await(Answer->fd(), POLLIN, CancelFD)) {
    Resolver->detach();
    return makeError("the name service had not answered");
  }
  auto [Found, Problem] = Answer->takeAll().front();
  if (Found.empty())
    return makeError(Problem);
  return Found;
}

namespace {
class TLSCarrier final : public Carrier {
public:
  TLSCarrier(Endpoint Server, Key Secret)
      : Server(std::move(Server)), Secret(std::move(Secret)) {}

  std::string name() const override { return Server.str(); }
  Expected<std::unique_ptr<ByteStream>> open(int CancelFD) override;

private:
  Expected<Descriptor> connect(int CancelFD) const;
  Expected<std::unique_ptr<ByteStream>> connectSecurely(int CancelFD) const;

  const Endpoint Server;
  const Key Secret;
};
} // namespace

Expected<Descriptor> TLSCarrier::connect(int CancelFD) const {
  Expected<Addresses> Found = resolveOrCancel(Server, CancelFD);
  if (!Found)
    return Found.takeError();
  Expected<Descriptor> Socket = connectToAny(*Found, CancelFD);
  if (Socket && !*Socket)
    return makeError("the host had not answered");
  return Socket;
}

Expected<std::unique_ptr<ByteStream>>
TLSCarrier::connectSecurely(int CancelFD) const {
  // First, so that the server's time for a handshake isn't spent loading
  // libssl.
  Expected<std::unique_ptr<TLSContext>> TLS =
      TLSContext::create(Side::Controller, Secret);
  if (!TLS)
    return TLS.takeError();
  Expected<Descriptor> Socket = connect(CancelFD);
  if (!Socket)
    return Socket.takeError();
  Expected<std::unique_ptr<TLSStream>> Secured =
      (*TLS)->wrap(std::move(*Socket));
  if (!Secured)
    return Secured.takeError();
  for (;;) {
    Expected<short> Awaited = (*Secured)->handshake();
    if (Awaited.errorIsA<WrongKey>())
      return makeError(toString(Awaited.takeError()) +
                       ": the server's is not the one in '" + Secret.Path +
                       "'; copy the server's key file there");
    if (!Awaited)
      return makeError(toString(Awaited.takeError()) +
                       "; is that an `executor --listen` server?");
    if (!*Awaited)
      return std::move(*Secured);
    if (!await((*Secured)->readFD(), *Awaited, CancelFD))
      return makeError("it had not finished the TLS handshake");
  }
}

Expected<std::unique_ptr<ByteStream>> TLSCarrier::open(int CancelFD) {
  Expected<std::unique_ptr<ByteStream>> Opened = connectSecurely(CancelFD);
  if (!Opened)
    return makeError("cannot connect to " + name() + ": " +
                     toString(Opened.takeError()));
  return Opened;
}

CarrierOrError carryOverTLS(const LaunchOptions &Options) {
  Expected<Endpoint> Server = Endpoint::parse(Options.Connect);
  if (!Server)
    return Server.takeError();
  Expected<Key> Secret = Key::read(Options.KeyFile);
  if (!Secret)
    return Secret.takeError();
  return std::make_unique<TLSCarrier>(std::move(*Server), std::move(*Secret));
}

} // namespace outboard
