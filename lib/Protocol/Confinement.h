//===- Confinement.h - How an executor is to be confined --------*- C++ -*-===//

#ifndef OUTBOARD_PROTOCOL_CONFINEMENT_H
#define OUTBOARD_PROTOCOL_CONFINEMENT_H

#include "outboard/Options.h"

#include "llvm/ADT/ArrayRef.h"

namespace outboard {

/// What a server imposes on each of its sessions.
struct Ceiling {
  /// Its paths are absolute, with no link in them.
  std::optional<SandboxPolicy> Policy;
  /// No policy may cover it.
  std::string KeyFile;
};

/// The first packet on a keeper's socket, and the end of a relay's Start.
struct Confinement {
  SandboxPolicy Policy;
  /// It mustn't be the process's until that is confined, as the dynamic loader
  /// would obey it.
  std::vector<std::pair<std::string, std::string>> Environment;
  std::optional<uint64_t> MemoryLimit;
  Ceiling Imposed;

  /// Takes the sandbox and the environment out of \p Process.
  static Confinement takeFrom(ProcessOptions &Process);
  void giveTo(ProcessOptions &Process) const;

  std::string encode() const;
  static std::optional<Confinement> decode(llvm::ArrayRef<char> Bytes);
};

} // namespace outboard

#endif // OUTBOARD_PROTOCOL_CONFINEMENT_H
