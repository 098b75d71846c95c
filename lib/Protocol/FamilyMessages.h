//===- FamilyMessages.h - Between a keeper and its processes ----*- C++ -*-===//
///
/// \file
/// Each running process has a socket to the keeper, its *lifeline*, and each
/// parked one has a socket too. Both ends are forks of one program, so these
/// messages are its own structs, and no other release ever sees them.
///
/// A parked process also takes the Fork command, with the new member's files.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_PROTOCOL_FAMILYMESSAGES_H
#define OUTBOARD_PROTOCOL_FAMILYMESSAGES_H

#include "Protocol/CrashRecord.h"

#include "llvm/ADT/StringRef.h"

#include <cstring>
#include <optional>
#include <string>
#include <sys/resource.h>

namespace outboard {

struct FamilyMessage {
  enum Kind : uint64_t {
    /// On either socket. Value: the sender's pid.
    Started,
    /// On the lifeline of a member that never was. Value: the errno.
    ForkFailed,
    /// On a lifeline, with the socket to the process that is about to be
    /// parked. Value: its checkpoint.
    Parking,
    /// From a parked process, whose children the members are. Value: the pid.
    ChildChanged,
    /// On a lifeline, with a socket for the answer, since a confined process
    /// can't read /proc. Value: the asking thread, which is left out.
    ListThreads,
  };

  Kind What = Started;
  uint64_t Value = 0;
  /// Of ChildChanged, as wait4() gives them.
  int64_t Status = 0;
  rusage Usage{};

  std::string encode() const {
    return {reinterpret_cast<const char *>(this), sizeof(*this)};
  }

  static std::optional<FamilyMessage> decode(llvm::StringRef Bytes) {
    FamilyMessage Message;
    if (Bytes.size() != sizeof(Message))
      return std::nullopt;
    std::memcpy(&Message, Bytes.data(), sizeof(Message));
    return Message;
  }
};

} // namespace outboard

#endif // OUTBOARD_PROTOCOL_FAMILYMESSAGES_H
