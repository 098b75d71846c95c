//===- Undefined.h - Explaining an undefined symbol -------------*- C++ -*-===//
///
/// \file
/// The command line and the JIT find out in different ways what is missing, and
/// say it in the same words. Each piece of text here is whole lines, with a
/// newline before each.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_INPUT_UNDEFINED_H
#define OUTBOARD_LINK_INPUT_UNDEFINED_H

#include "Link/Input/ObjectFile.h"
#include "outboard/Deadline.h"

namespace outboard {

/// Finding the function for each message is a search, so there is an end to
/// how many are worth writing.
class ErrorCollector {
public:
  bool isFull() const { return Count >= MaxErrors || Bytes >= MaxBytes; }
  void add(const llvm::Twine &Message);
  /// Says how many of \p Total were left out.
  llvm::Error take(size_t Total = 0, llvm::StringRef What = "");

private:
  static constexpr size_t MaxErrors = 1000, MaxBytes = 512 << 10;
  llvm::Error Errors = llvm::Error::success();
  size_t Count = 0, Bytes = 0;
};

struct Reference {
  const ObjectFile *Object;
  uint32_t Section;
  uint64_t Offset;
};

/// Visits each reference to a global symbol from what would be loaded.
void forEachReference(
    const ObjectFile &File,
    llvm::function_ref<void(uint32_t Symbol, Reference Site)> Visit);
std::string listReferences(llvm::ArrayRef<Reference> References);

/// What such a name usually means, or nothing.
std::string hintFor(llvm::StringRef Name);

/// Guesses what an undefined name was meant to be.
class SpellChecker {
public:
  /// Past this many names of one link, don't ask.
  static constexpr size_t MaxSuggestions = 20;

  /// False once it has had enough: a suggestion is worth only so much time and
  /// memory. \p Name must outlive this.
  bool add(llvm::StringRef Name);
  /// \p FileOf says where a name that was added is defined.
  std::string
  suggest(llvm::StringRef Name,
          llvm::function_ref<std::string(llvm::StringRef)> FileOf) const;

private:
  const Deadline GiveUp{std::chrono::seconds(2)};
  size_t Bytes = 0;
  /// As they are shown, and as they are.
  std::vector<std::pair<std::string, llvm::StringRef>> Candidates;
};

} // namespace outboard

#endif // OUTBOARD_LINK_INPUT_UNDEFINED_H
