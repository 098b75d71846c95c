//===- Key.h - A server's shared secret -------------------------*- C++ -*-===//
///
/// \file
/// A key file holds 64 hexadecimal digits, with any white space around them.
/// Every later release must read that.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_REMOTE_SERVER_KEY_H
#define OUTBOARD_REMOTE_SERVER_KEY_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <array>

namespace outboard::relay {

struct Key {
  std::array<uint8_t, 32> Bytes{};
  /// The file that it came from.
  std::string Path;

  /// An empty \p Path means $XDG_CONFIG_HOME/outboard/key. Refuses a file that
  /// is open to other users.
  static llvm::Expected<Key> read(llvm::StringRef Path);
  /// As read(), but first makes the file, and its directory, if it is missing.
  static llvm::Expected<Key> readOrCreate(llvm::StringRef Path, bool &IsNew);
};

} // namespace outboard::relay

#endif // OUTBOARD_REMOTE_SERVER_KEY_H
