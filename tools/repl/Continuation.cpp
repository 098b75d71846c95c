//===- Continuation.cpp - Whether an input goes on ------------------------===//

#include "Continuation.h"
#include "Clang/InputText.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace outboard {

static bool isOneOf(StringRef Token, std::initializer_list<StringRef> Choices) {
  return is_contained(Choices, Token);
}

static bool isWord(StringRef Token) {
  return isAlpha(Token.front()) || Token.front() == '_';
}

static bool endsNoExpression(StringRef Token) {
  return Token.ends_with("=") ||
         isOneOf(Token,
                 {"+",        "-",     "*",      "/",    "%",    "&",   "|",
                  "^",        "&&",    "||",     "<",    "<<",   "!",   "~",
                  "?",        ":",     "::",     ",",    ".",    "->",  "and",
                  "or",       "not",   "void",   "bool", "char", "int", "long",
                  "unsigned", "float", "double", "auto"});
}

/// `T *f()` is spaced on one side alone, and `a * f()` on both or neither.
/// \p Token lies between two others in the text.
static bool isDeclarator(StringRef Token) {
  return isOneOf(Token, {"*", "&", "&&"}) &&
         isSpace(Token.begin()[-1]) != isSpace(*Token.end());
}

/// \p Head is a statement or a declaration that has no end yet. Of brackets it
/// has only the closing one.
static Continuation continuationOfHead(ArrayRef<StringRef> Head) {
  if (Head.empty())
    return Continuation::None;
  if (Head.front() == "template" || isOneOf(Head.back(), {"else", "do", "try"}))
    return Continuation::Needed;
  if (endsNoExpression(Head.back()) ||
      (isOneOf(Head.back(), {">", ">>"}) && !is_contained(Head, "<")))
    return Continuation::Needed;
  if (Head.size() > 1 && Head.back() == ")" &&
      isOneOf(Head.end()[-2],
              {"if", "constexpr", "for", "while", "switch", "catch"}))
    return Continuation::Needed;
  // That is a lambda's captures, and no subscript.
  if (const StringRef *Equals = find(Head, "=");
      Head.end() - Equals > 1 && Equals[1] == "]")
    return Continuation::Needed;
  if (isOneOf(Head.front(), {"struct", "class", "union", "enum", "namespace"}))
    return Continuation::IfBrace;

  // A function's name follows a type, and a call's an operator or nothing.
  if (const StringRef *Operator = find(Head, "operator");
      Operator != Head.begin() && Operator != Head.end() &&
      (isWord(Operator[-1]) || isOneOf(Operator[-1], {"&", "*", ">"})))
    return Continuation::IfBrace;
  size_t Parameters = find(Head, ")") - Head.begin();
  if (Parameters < 2 || Parameters == Head.size() || is_contained(Head, "=") ||
      !isWord(Head[Parameters - 1]) ||
      isOneOf(Head.front(), {"new", "sizeof", "throw", "not"}))
    return Continuation::None;
  bool IsConstructor = Parameters > 2 && Head[Parameters - 2] == "::" &&
                       Head[Parameters - 3] == Head[Parameters - 1];
  bool FollowsType = IsConstructor || isWord(Head[Parameters - 2]) ||
                     (Parameters > 2 && isDeclarator(Head[Parameters - 2])) ||
                     isOneOf(Head.front(), {"void", "char", "int", "double",
                                            "const", "auto"}) ||
                     (Head[Parameters - 2] == ">" && is_contained(Head, "<"));
  return FollowsType ? Continuation::IfBrace : Continuation::None;
}

Continuation continuationOf(StringRef Code) {
  InputTokens Lexed(Code);
  if (Lexed.IsOpen)
    return Continuation::Needed;
  if (Lexed.HasStrayQuote)
    return Continuation::None;
  constexpr StringRef Openers = "([{", Closers = ")]}";
  SmallVector<size_t> Open;
  SmallVector<StringRef> Head;
  for (StringRef Token : Lexed.Tokens) {
    if (Openers.contains(Token.front()))
      Open.push_back(Openers.find(Token.front()));
    else if (Closers.contains(Token.front()) &&
             (Open.empty() || Closers[Open.pop_back_val()] != Token.front()))
      return Continuation::None;
    // A block is only the first half of these two.
    if (!Open.empty() ||
        (Token == "}" && !Head.empty() && isOneOf(Head.back(), {"do", "try"})))
      continue;
    if (isOneOf(Token, {";", "}"}))
      Head.clear();
    else
      Head.push_back(Token);
  }
  return Open.empty() ? continuationOfHead(Head) : Continuation::Needed;
}

bool isBlank(StringRef Code) {
  InputTokens Lexed(Code);
  return !Code.ltrim().starts_with("#") && !Lexed.IsOpen &&
         Lexed.Tokens.empty();
}

} // namespace outboard
