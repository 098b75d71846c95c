//===- Messages.h - What a controller and a relay say -----------*- C++ -*-===//
///
/// \file
/// docs/relay-protocol.md gives the bytes. Every later release must go on
/// speaking version 1, so the numbers here never change, and a payload grows
/// only at its end.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_REMOTE_RELAY_MESSAGES_H
#define OUTBOARD_REMOTE_RELAY_MESSAGES_H

#include "Protocol/ProcessMessages.h"
#include "System/Time.h"
#include "outboard/Options.h"

#include "llvm/Support/Error.h"

namespace outboard::relay {

enum class Side { Controller, Relay };

inline Side peerOf(Side Own) {
  return Own == Side::Relay ? Side::Controller : Side::Relay;
}

/// The versions of the protocol that this build speaks.
inline constexpr unsigned OldestVersion = 1, NewestVersion = 2;
/// The first in which each process has its own streams and events.
inline constexpr unsigned VersionWithMembers = 2;

/// The line that each side begins with.
std::string greetingOf(Side Sender);

struct Greeting {
  /// Zero if there are too few bytes to tell.
  size_t Length = 0;
  /// The newest that both sides speak.
  unsigned Version = 0;
};

/// Reads the greeting that \p Bytes begin with. Fails on anything else, and if
/// no version is shared.
llvm::Expected<Greeting> checkGreeting(Side Sender, llvm::StringRef Bytes);

inline constexpr Duration DefaultHeartbeatTimeout = 10s;
inline constexpr Duration LeastHeartbeatTimeout = 1s;

/// What a standard stream of the program is to be.
enum class StreamKind : uint8_t {
  Pipe = 0,
  /// A pseudo-terminal, so that stdio buffers as it would at the real one.
  Terminal = 1,
  /// For standard error: the same file, so that the two stay in order.
  SameAsStdout = 2,
};

struct StreamLayout {
  StreamKind Stdin = StreamKind::Pipe;
  StreamKind Stdout = StreamKind::Pipe;
  StreamKind Stderr = StreamKind::Pipe;
  uint16_t Rows = 0, Columns = 0;
};

/// The controller's first message.
struct StartRequest {
  /// Its ExecutorPath isn't sent: a relay starts a copy of itself.
  ProcessOptions Process;
  Duration HeartbeatTimeout = DefaultHeartbeatTimeout;
  Compression Compress = Compression::None;
  StreamLayout Streams;

  std::string encode() const;
  static std::optional<StartRequest> decode(llvm::ArrayRef<char> Bytes);
};

/// The relay's answer, unless it refuses with a last event.
struct Welcome {
  bool Compresses = false;
  /// Set if the relay runs in a scheduler's job.
  std::string Job, Node;

  std::string encode() const;
  static std::optional<Welcome> decode(llvm::ArrayRef<char> Bytes);
};

} // namespace outboard::relay

#endif // OUTBOARD_REMOTE_RELAY_MESSAGES_H
