//===- Socket.cpp - TCP addresses, listening and connecting ---------------===//

#include "System/Socket.h"
#include "Support/Error.h"
#include "System/Time.h"

#include "llvm/ADT/STLExtras.h"

#include <arpa/inet.h>
#include <cstring>
#include <netdb.h>
#include <netinet/tcp.h>

using namespace llvm;

namespace outboard {

/// How long one address may try alone; see RFC 8305.
static constexpr Duration HeadStart = 250ms;

Expected<Endpoint> Endpoint::parse(StringRef HostPort) {
  auto Invalid = [&](const Twine &Why) {
    return makeError("'" + HostPort + "' is not HOST:PORT: " + Why);
  };
  auto [Host, PortText] = HostPort.rsplit(':');
  if (PortText.empty() || HostPort.ends_with("]"))
    return Invalid("it has no port");
  if (Host.starts_with("[") && Host.ends_with("]"))
    Host = Host.drop_front().drop_back();
  else if (Host.contains(':'))
    return Invalid("an IPv6 address goes in brackets, as in [::1]:2000");
  if (Host.empty())
    return Invalid("it has no host");
  uint16_t Port = 0;
  if (PortText.getAsInteger(10, Port))
    return Invalid("a port is a number up to 65535");
  return Endpoint{Host.str(), Port};
}

std::string Endpoint::str() const {
  bool IsIPv6 = StringRef(Host).contains(':');
  return (IsIPv6 ? "[" + Host + "]" : Host) + ":" + std::to_string(Port);
}

static sockaddr_in &asIPv4(SocketAddress &Address) {
  return reinterpret_cast<sockaddr_in &>(Address.Storage);
}

static sockaddr_in6 &asIPv6(SocketAddress &Address) {
  return reinterpret_cast<sockaddr_in6 &>(Address.Storage);
}

static in_port_t &portOf(SocketAddress &Address) {
  return Address.Storage.ss_family == AF_INET ? asIPv4(Address).sin_port
                                              : asIPv6(Address).sin6_port;
}

bool SocketAddress::isLoopback() const {
  SocketAddress Copy = *this;
  if (Storage.ss_family == AF_INET)
    return ntohl(asIPv4(Copy).sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
  const in6_addr *Host = &asIPv6(Copy).sin6_addr;
  return IN6_IS_ADDR_LOOPBACK(Host) ||
         (IN6_IS_ADDR_V4MAPPED(Host) && Host->s6_addr[12] == IN_LOOPBACKNET);
}

Endpoint SocketAddress::endpoint() const {
  char Host[NI_MAXHOST] = "unknown";
  ::getnameinfo(get(), Size, Host, sizeof(Host), nullptr, 0, NI_NUMERICHOST);
  SocketAddress Copy = *this;
  return {Host, ntohs(portOf(Copy))};
}

Expected<std::vector<SocketAddress>> resolve(const Endpoint &Where) {
  addrinfo Hints{};
  Hints.ai_socktype = SOCK_STREAM;
  Hints.ai_flags = AI_NUMERICSERV;
  addrinfo *List = nullptr;
  if (int Code =
          ::getaddrinfo(Where.Host.c_str(), std::to_string(Where.Port).c_str(),
                        &Hints, &List))
    return makeError("cannot find host '" + Where.Host +
                     "': " + ::gai_strerror(Code));
  std::unique_ptr<addrinfo, void (*)(addrinfo *)> Owner(List, ::freeaddrinfo);

  std::vector<SocketAddress> Addresses;
  for (const addrinfo *Entry = List; Entry; Entry = Entry->ai_next) {
    SocketAddress Address;
    Address.Size = Entry->ai_addrlen;
    std::memcpy(&Address.Storage, Entry->ai_addr, Entry->ai_addrlen);
    // /etc/hosts may give one address twice.
    if (none_of(Addresses, [&](const SocketAddress &Known) {
          return std::memcmp(Known.get(), Address.get(), Address.Size) == 0;
        }))
      Addresses.push_back(Address);
  }
  return Addresses;
}

static void turnOn(const Descriptor &Socket, int Level, int Option) {
  int On = 1;
  ::setsockopt(Socket.get(), Level, Option, &On, sizeof(On));
}

static Expected<Descriptor> makeSocket(const SocketAddress &Address) {
  Expected<Descriptor> Socket =
      Descriptor::adopt(::socket(Address.Storage.ss_family,
                                 SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                        "cannot create a socket");
  if (Socket)
    turnOn(*Socket, IPPROTO_TCP, TCP_NODELAY);
  return Socket;
}

Error Listener::add(SocketAddress Address) {
  Expected<Descriptor> Socket = makeSocket(Address);
  if (!Socket)
    return Socket.takeError();
  // Otherwise the port stays taken for a minute after the last connection.
  turnOn(*Socket, SOL_SOCKET, SO_REUSEADDR);
  portOf(Address) = htons(Port);
  if (::bind(Socket->get(), Address.get(), Address.Size) != 0 ||
      ::listen(Socket->get(), SOMAXCONN) != 0 ||
      ::getsockname(Socket->get(), Address.get(), &Address.Size) != 0)
    return errorCodeToError(errnoAsErrorCode());
  Port = ntohs(portOf(Address));
  Sockets.push_back(std::move(*Socket));
  return Error::success();
}

Expected<Listener> Listener::open(const Endpoint &Where,
                                  ArrayRef<SocketAddress> Addresses) {
  // A port that is free at the first address may be taken at the second.
  for (unsigned PicksLeft = Where.Port ? 0 : 16;; --PicksLeft) {
    Listener Result;
    Result.Port = Where.Port;
    std::error_code Missing, Fatal;
    for (const SocketAddress &Address : Addresses) {
      std::error_code Code = errorToErrorCode(Result.add(Address));
      if (Code == std::errc::address_not_available ||
          Code == std::errc::address_family_not_supported)
        Missing = Code;
      else if (Code)
        Fatal = Code;
    }
    if (!Fatal && !Result.Sockets.empty())
      return Result;
    if (Fatal != std::errc::address_in_use || !PicksLeft)
      return systemError("cannot listen on " + Where.str(),
                         (Fatal ? Fatal : Missing).value());
  }
}

void Listener::watch(std::vector<pollfd> &Watched) const {
  for (const Descriptor &Socket : Sockets)
    Watched.push_back({Socket.get(), POLLIN, 0});
}

Expected<AcceptedSocket> Listener::accept() {
  // A flood at one address must not starve the others.
  std::rotate(Sockets.begin(), Sockets.begin() + 1, Sockets.end());
  for (const Descriptor &Socket : Sockets) {
    AcceptedSocket New;
    int FD =
        ::accept4(Socket.get(), New.Peer.get(), &New.Peer.Size, SOCK_CLOEXEC);
    // Any other error is that of one connection, which is already gone.
    if (FD < 0 && !is_contained({EMFILE, ENFILE, ENOBUFS, ENOMEM}, errno))
      continue;
    if (Error Err = Descriptor::adopt(FD, "cannot accept a connection")
                        .moveInto(New.Socket))
      return Err;
    turnOn(New.Socket, IPPROTO_TCP, TCP_NODELAY);
    return New;
  }
  return AcceptedSocket();
}

static Expected<Descriptor> beginConnecting(const SocketAddress &Address) {
  Expected<Descriptor> Socket = makeSocket(Address);
  if (Socket && ::connect(Socket->get(), Address.get(), Address.Size) != 0 &&
      errno != EINPROGRESS)
    return errorCodeToError(errnoAsErrorCode());
  return Socket;
}

static std::error_code pendingError(const Descriptor &Socket) {
  int Errno = 0;
  socklen_t Size = sizeof(Errno);
  ::getsockopt(Socket.get(), SOL_SOCKET, SO_ERROR, &Errno, &Size);
  return {Errno, std::generic_category()};
}

Expected<Descriptor> connectToAny(ArrayRef<SocketAddress> Addresses,
                                  int CancelFD) {
  std::vector<Descriptor> Attempts;
  std::error_code Failure;
  auto NoteFailure = [&](std::error_code Code) {
    // A refusal shows that the host is there, which says the most.
    if (Failure != std::errc::connection_refused)
      Failure = Code;
  };
  while (!Addresses.empty() || !Attempts.empty()) {
    if (!Addresses.empty()) {
      Expected<Descriptor> Socket = beginConnecting(Addresses.consume_front());
      if (!Socket) {
        NoteFailure(errorToErrorCode(Socket.takeError()));
        continue;
      }
      Attempts.push_back(std::move(*Socket));
    }

    std::vector<pollfd> Watched;
    Watched.reserve(Attempts.size() + 1);
    for (const Descriptor &Socket : Attempts)
      Watched.push_back({Socket.get(), POLLOUT, 0});
    Watched.push_back({CancelFD, POLLIN, 0});
    pollUntil(Watched, Addresses.empty() ? Deadline::never() : HeadStart);
    if (Watched.back().revents)
      return Descriptor();
    for (auto [Socket, Polled] : zip(Attempts, Watched)) {
      if (!Polled.revents)
        continue;
      std::error_code Code = pendingError(Socket);
      if (!Code)
        return std::move(Socket);
      NoteFailure(Code);
      Socket.reset();
    }
    erase_if(Attempts, [](const Descriptor &Socket) { return !Socket; });
  }
  return errorCodeToError(Failure);
}

Expected<Descriptor> acceptOneLoopbackConnection(StringRef HostPort) {
  Expected<Endpoint> Where = Endpoint::parse(HostPort);
  if (!Where)
    return Where.takeError();
  Expected<std::vector<SocketAddress>> Addresses = resolve(*Where);
  if (!Addresses)
    return Addresses.takeError();
  if (!all_of(*Addresses, std::mem_fn(&SocketAddress::isLoopback)))
    return makeError("refusing to listen on " + Where->str() +
                     ": it is not a loopback address, and listen= has no "
                     "authentication; use --listen=" +
                     Where->str() + " for other machines");
  Expected<Listener> Port = Listener::open(*Where, *Addresses);
  if (!Port)
    return Port.takeError();
  std::vector<pollfd> Watched;
  Port->watch(Watched);
  for (;;) {
    pollUntil(Watched, Deadline::never());
    Expected<AcceptedSocket> New = Port->accept();
    if (!New)
      return New.takeError();
    if (New->Socket)
      return std::move(New->Socket);
  }
}

} // namespace outboard
