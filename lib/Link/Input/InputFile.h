//===- InputFile.h - Opening and recognising inputs -------------*- C++ -*-===//
///
/// \file
/// Inputs are told apart by their contents, never by their names.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_INPUT_INPUTFILE_H
#define OUTBOARD_LINK_INPUT_INPUTFILE_H

#include "Link/Target/Target.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

#include <deque>
#include <memory>
#include <string>

namespace outboard {

enum class InputKind { Object, SharedLibrary, Archive, IR, Text };

/// Fails for a file that can't take part in a link, saying what it is instead.
llvm::Expected<InputKind> identifyInput(llvm::MemoryBufferRef File);

/// Null unless it is an ELF file that can be linked.
const Target *targetOf(llvm::MemoryBufferRef File);
/// Their names, for a diagnostic.
std::string supportedTargets();

/// The architecture that every input must have.
struct TargetChoice {
  /// Fails, naming both, unless \p Input has it.
  llvm::Error check(llvm::StringRef Input, const Target &Theirs) const;

  const Target *Arch = nullptr;
  /// What decided: an input's name, or such as "the executor".
  std::string Source;
  /// Whether that input is IR, which might do as well for another.
  bool IsFromIR = false;
};

llvm::StringRef withoutByteOrderMark(llvm::StringRef Text);

/// Gives "<name of File>: <Cause>".
llvm::Error inputError(llvm::MemoryBufferRef File, const llvm::Twine &Cause);

/// Owns the bytes of every file of a link. Everything that is parsed from them
/// points into them.
class FileStore {
public:
  /// Reads each path once. The result's identifier is the path. "-" is standard
  /// input.
  llvm::Expected<llvm::MemoryBufferRef> open(llvm::StringRef Path);

  /// Reads these now, in parallel if they are many. open() reports a failure.
  void readAhead(llvm::ArrayRef<llvm::StringRef> Paths);

  /// For a file that was made from the one called Name.
  llvm::MemoryBufferRef keep(std::string Bytes, llvm::StringRef Name);

  /// Gives a string that lasts as long as the store.
  llvm::StringRef save(const llvm::Twine &Text);

private:
  llvm::StringMap<std::unique_ptr<llvm::MemoryBuffer>> Files;
  std::deque<std::string> Strings;
};

} // namespace outboard

#endif // OUTBOARD_LINK_INPUT_INPUTFILE_H
