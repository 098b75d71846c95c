//===- LineReader.h - Where the lines come from -----------------*- C++ -*-===//

#ifndef OUTBOARD_TOOLS_REPL_LINEREADER_H
#define OUTBOARD_TOOLS_REPL_LINEREADER_H

#include "llvm/ADT/StringRef.h"

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace outboard {

class LineReader {
public:
  enum class Event { Line, Interrupt, End };

  /// Gives the names that may follow the line so far, and begin with a prefix.
  using Completer = std::function<std::vector<std::string>(
      llvm::StringRef Before, llvm::StringRef Prefix)>;

  /// With editing, history and completion if standard input is a terminal, and
  /// otherwise with no prompt.
  static std::unique_ptr<LineReader> create(Completer Complete);
  virtual ~LineReader() = default;

  /// \p Line gets no line ending.
  virtual Event read(std::string &Line, bool IsContinuation) = 0;
};

/// Whether what is written to \p FD should have colour.
bool hasColour(int FD);

} // namespace outboard

#endif // OUTBOARD_TOOLS_REPL_LINEREADER_H
