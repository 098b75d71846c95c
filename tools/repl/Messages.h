//===- Messages.h - Between the REPL and its compilers ----------*- C++ -*-===//
///
/// \file
/// Both ends are forks of one program, so this is no protocol to keep.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_TOOLS_REPL_MESSAGES_H
#define OUTBOARD_TOOLS_REPL_MESSAGES_H

#include "System/Descriptor.h"

#include <optional>
#include <string>
#include <vector>

namespace outboard {

struct Message {
  enum Kind : uint8_t {
    // To a compiler
    Start,    ///< The target, and clang's arguments. Gives Done or Failed.
    Fork,     ///< Have a copy of yourself serve Socket. Gives nothing.
    Compile,  ///< A name, and the code. Gives Done or Failed.
    Complete, ///< The code before a name. Gives Done, with the candidates.

    // From one
    FindMissing, ///< Names. It is answered with the same.
    Done,        ///< For Compile: the warnings, "run" or not, and the objects.
    Failed,      ///< The diagnostics.
  };

  /// False if the peer has gone.
  bool send(const Descriptor &To);
  /// Waits for one. Gives nothing if the peer has gone.
  static std::optional<Message> receive(const Descriptor &From);

  Kind What;
  std::vector<std::string> Fields;
  Descriptor Socket;
};

} // namespace outboard

#endif // OUTBOARD_TOOLS_REPL_MESSAGES_H
