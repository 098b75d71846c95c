//===- Arguments.cpp - Reading a command line -----------------------------===//

#include "Support/Arguments.h"
#include "Support/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;

namespace outboard {

static bool isShort(const Option &O) { return O.Name.size() == 2; }

static Error unknownOption(ArrayRef<Option> Options, StringRef Name) {
  const Option *Nearest = nullptr;
  unsigned Least = 3;
  for (const Option &O : Options)
    if (unsigned Distance =
            Name.edit_distance(O.Name, /*AllowReplacements=*/true, Least);
        Distance < Least && !isShort(O) && !O.Help.empty()) {
      Nearest = &O;
      Least = Distance;
    }
  return makeError("unknown option '" + Name + "'; " +
                   (Nearest ? "did you mean '" + Nearest->Name.str() + "'?"
                            : std::string("see --help")));
}

/// Applies the option at the front of \p Words, and takes its words off.
static Error applyOption(ArrayRef<Option> Options, ArrayRef<StringRef> &Words) {
  StringRef Word = Words.consume_front();
  auto [Name, Value] = Word.split('=');
  bool HasValue = Name != Word;
  const Option *Found = find_if(Options, [&, Name = Name](const Option &O) {
    return O.Takes == Option::Prefix
               ? HasValue && O.Name == Word.take_front(Name.size() + 1)
               : O.Name == Name;
  });
  if (Found == Options.end()) {
    Found = find_if(Options, [&](const Option &O) {
      return (O.Takes == Option::Prefix ||
              (isShort(O) && O.Takes == Option::Valued)) &&
             Word.starts_with(O.Name);
    });
    // Such as -memory-limit, which is no -m option.
    bool LacksDash = any_of(Options, [Name = Name](const Option &O) {
      return O.Name.drop_front() == Name;
    });
    if (Found == Options.end() || LacksDash)
      return unknownOption(Options, Name);
    Value = Word.drop_front(Found->Name.size());
    HasValue = true;
  }

  if (Found->Takes == Option::Flag && HasValue)
    return makeError(Found->Name + " takes no value");
  if (Found->Takes == Option::Valued && !HasValue) {
    if (Words.empty())
      return makeError(Found->Name + " needs a value: " + Found->ValueName);
    Value = Words.consume_front();
  }
  if (Error Err = Found->Apply(Value))
    return makeError((Found->Takes == Option::Prefix ? Word : Found->Name) +
                     ": " + toString(std::move(Err)));
  return Error::success();
}

Error parseArguments(ArrayRef<Option> Options, ArrayRef<StringRef> Words,
                     function_ref<Error(StringRef)> Operand) {
  Error First = Error::success();
  while (!Words.empty()) {
    bool IsOption = Words.front().size() > 1 && Words.front()[0] == '-';
    Error Err =
        IsOption ? applyOption(Options, Words) : Operand(Words.consume_front());
    if (First)
      consumeError(std::move(Err));
    else
      First = std::move(Err);
  }
  return First;
}

Expected<std::string> parseText(StringRef Value) {
  if (Value.empty())
    return makeError("the value is empty");
  return Value.str();
}

void printOptions(ArrayRef<Option> Options, raw_ostream &OS) {
  for (const Option &O : Options) {
    if (O.Help.empty())
      continue;
    std::string Form = O.Name.str();
    if (O.Takes == Option::Prefix)
      Form += O.ValueName;
    else if (O.Takes == Option::Valued)
      Form += (isShort(O) ? "" : "=") + O.ValueName.str();
    else if (O.Takes == Option::MaybeValued)
      Form += "[=" + O.ValueName.str() + "]";
    OS << "  " << left_justify(Form, 23) << ' ' << O.Help << '\n';
  }
}

bool splitWords(StringRef Text, std::vector<std::string> &Words) {
  char Quote = 0;
  for (bool IsInWord = false; !Text.empty(); Text = Text.drop_front()) {
    char C = Text.front();
    if (!Quote && isSpace(C)) {
      IsInWord = false;
      continue;
    }
    if (!std::exchange(IsInWord, true))
      Words.emplace_back();
    if (C == '\\' && Text.size() > 1)
      Words.back() += (Text = Text.drop_front()).front();
    else if (Quote ? C == Quote : C == '"' || C == '\'')
      Quote = Quote ? 0 : C;
    else
      Words.back() += C;
  }
  return !Quote;
}

} // namespace outboard
