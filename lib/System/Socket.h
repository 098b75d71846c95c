//===- Socket.h - TCP addresses, listening and connecting -------*- C++ -*-===//
///
/// \file
/// Every socket made here has TCP_NODELAY set, since all that it will carry is
/// calls that someone is waiting for.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_SYSTEM_SOCKET_H
#define OUTBOARD_SYSTEM_SOCKET_H

#include "System/Descriptor.h"

#include <sys/socket.h>
#include <vector>

namespace outboard {

/// A HOST:PORT as a person writes it: "node7:2000" or "[::1]:2000".
struct Endpoint {
  std::string Host;
  uint16_t Port = 0;

  static llvm::Expected<Endpoint> parse(llvm::StringRef HostPort);
  std::string str() const;
};

/// One of the addresses that an Endpoint stands for.
struct SocketAddress {
  sockaddr_storage Storage{};
  socklen_t Size = sizeof(Storage);

  const sockaddr *get() const {
    return reinterpret_cast<const sockaddr *>(&Storage);
  }
  sockaddr *get() { return reinterpret_cast<sockaddr *>(&Storage); }

  bool isLoopback() const;
  /// With the host in numbers.
  Endpoint endpoint() const;
};

/// Never gives an empty list. Blocks for as long as the name service takes.
llvm::Expected<std::vector<SocketAddress>> resolve(const Endpoint &Where);

struct AcceptedSocket {
  Descriptor Socket;
  SocketAddress Peer;
};

/// Listens on one port, at all the addresses of a host.
class Listener {
public:
  /// Port 0 picks a free one. An address that this machine doesn't have is left
  /// out, unless none remains.
  static llvm::Expected<Listener> open(const Endpoint &Where,
                                       llvm::ArrayRef<SocketAddress> Addresses);

  uint16_t port() const { return Port; }
  /// Appends what to poll for before accept().
  void watch(std::vector<pollfd> &Watched) const;
  /// Never blocks. Gives no socket if no connection is waiting.
  llvm::Expected<AcceptedSocket> accept();

private:
  llvm::Error add(SocketAddress Address);

  std::vector<Descriptor> Sockets;
  uint16_t Port = 0;
};

/// Connects to whichever address answers first, giving each a head start on the
/// next. Gives no socket if \p CancelFD becomes readable first.
llvm::Expected<Descriptor> connectToAny(llvm::ArrayRef<SocketAddress> Addresses,
                                        int CancelFD);

/// Waits for one connection. Refuses to listen where another machine could
/// make it.
llvm::Expected<Descriptor>
acceptOneLoopbackConnection(llvm::StringRef HostPort);

} // namespace outboard

#endif // OUTBOARD_SYSTEM_SOCKET_H
