//===- Packets.h - Messages that carry descriptors --------------*- C++ -*-===//

#ifndef OUTBOARD_SYSTEM_PACKETS_H
#define OUTBOARD_SYSTEM_PACKETS_H

#include "System/Descriptor.h"

#include <string>
#include <vector>

namespace outboard {

/// One message on a SOCK_SEQPACKET socket.
struct Packet {
  std::string Bytes;
  std::vector<Descriptor> Files;

  enum Patience { Wait, DontWait };

  /// False, with errno set, if it wasn't sent. Never raises SIGPIPE.
  bool send(const Descriptor &Socket, Patience How) const;

  /// Never waits. Gives nothing if there is none yet, and one with no bytes
  /// once the peer has gone. Files may be missing if there was no room for
  /// them.
  static std::optional<Packet> receive(const Descriptor &Socket);
};

} // namespace outboard

#endif // OUTBOARD_SYSTEM_PACKETS_H
