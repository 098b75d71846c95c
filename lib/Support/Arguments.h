//===- Arguments.h - Reading a command line ---------------------*- C++ -*-===//
///
/// \file
/// LLVM's cl:: keeps its options in globals and costs start-up time, and
/// neither program needs more than this.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_SUPPORT_ARGUMENTS_H
#define OUTBOARD_SUPPORT_ARGUMENTS_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <functional>

namespace llvm {
class raw_ostream;
} // namespace llvm

namespace outboard {

struct Option {
  enum Form {
    Flag,        ///< --name
    Valued,      ///< --name=value or --name value; -lvalue or -l value
    MaybeValued, ///< --name or --name=value
    Prefix,      ///< -name with anything or nothing after it
  };
  llvm::StringRef Name;
  Form Takes;
  llvm::StringRef ValueName;
  /// Empty for one that isn't listed.
  llvm::StringRef Help;
  std::function<llvm::Error(llvm::StringRef Value)> Apply;
};

/// Applies each option in order, and gives other words to \p Operand. Goes on
/// past a mistake, so that later options still count, and returns the first.
/// A whole name comes before a prefix, and an earlier prefix before a later.
llvm::Error
parseArguments(llvm::ArrayRef<Option> Options,
               llvm::ArrayRef<llvm::StringRef> Words,
               llvm::function_ref<llvm::Error(llvm::StringRef)> Operand);

void printOptions(llvm::ArrayRef<Option> Options, llvm::raw_ostream &OS);

/// Splits as gcc does; LLVM's tokenizer would drop an empty word in quotes.
/// False if a quote is left open.
bool splitWords(llvm::StringRef Text, std::vector<std::string> &Words);

/// Takes any value but an empty one.
llvm::Expected<std::string> parseText(llvm::StringRef Value);

/// An Option::Apply that stores what \p Parse makes of the value.
template <typename T, typename Parser> auto storeIn(T &Target, Parser Parse) {
  return [&Target, Parse](llvm::StringRef Value) -> llvm::Error {
    auto Parsed = Parse(Value);
    if (!Parsed)
      return Parsed.takeError();
    Target = std::move(*Parsed);
    return llvm::Error::success();
  };
}

/// An Option::Apply for an action that can't fail.
template <typename Action> auto doing(Action Act) {
  return [Act](llvm::StringRef Value) {
    Act(Value);
    return llvm::Error::success();
  };
}

} // namespace outboard

#endif // OUTBOARD_SUPPORT_ARGUMENTS_H
