//===- Continuation.cpp - Whether an input goes on ------------------------===//

#include "Continuation.h"

#include "clang/Basic/LangOptions.h"
#include "clang/Lex/Lexer.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace outboard {

/// Gives the tokens of \p Code but for its directives, or nothing if it ends in
/// a comment, a raw string, an #if or a backslash. They point into \p Code.
static std::optional<SmallVector<StringRef>> tokensOf(std::string &Code) {
  clang::LangOptions Language;
  std::vector<std::string> Includes;
  clang::LangOptions::setLangDefaults(Language, clang::Language::CXX, Triple(),
                                      Includes);
  // This is a token of its own, unless one of those takes it.
  Code += "\n@";
  clang::Lexer Source({}, Language, Code.data(), Code.data(),
                      Code.data() + Code.size());
  SmallVector<StringRef> Tokens;
  int Conditionals = 0;
  bool IsInDirective = false, FollowsHash = false;
  for (clang::Token Next;;) {
    bool IsLast = Source.LexFromRawLexer(Next);
    StringRef Text(Source.getBufferLocation() - Next.getLength(),
                   Next.getLength());
    if (IsLast)
      return Text == "@" && Next.isAtStartOfLine() && Conditionals <= 0
                 ? std::optional(Tokens)
                 : std::nullopt;
    if (Next.isAtStartOfLine())
      IsInDirective = Text == "#";
    if (std::exchange(FollowsHash, IsInDirective && Next.isAtStartOfLine()))
      Conditionals += Text.starts_with("if") - (Text == "endif");
    if (!IsInDirective)
      Tokens.push_back(Text);
  }
}

static bool isOneOf(StringRef Token, std::initializer_list<StringRef> Choices) {
  return is_contained(Choices, Token);
}

static bool isWord(StringRef Token) {
  return isAlpha(Token.front()) || Token.front() == '_';
}

/// \p Head is a statement or a declaration that has no end yet. Of brackets it
/// has only the closing one.
static Continuation continuationOfHead(ArrayRef<StringRef> Head) {
  if (Head.empty())
    return Continuation::None;
  if (Head.front() == "template" || isOneOf(Head.back(), {"else", "do", "try"}))
    return Continuation::Needed;
  if (Head.size() > 1 && Head.back() == ")" &&
      isOneOf(Head.end()[-2], {"if", "for", "while", "switch", "catch"}))
    return Continuation::Needed;
  if (isOneOf(Head.front(), {"struct", "class", "union", "enum", "namespace"}))
    return Continuation::IfBrace;

  // A function's name follows a type, and a call's an operator or nothing.
  size_t Parameters = find(Head, ")") - Head.begin();
  if (Parameters < 2 || Parameters == Head.size() || is_contained(Head, "=") ||
      !isWord(Head[Parameters - 1]) ||
      isOneOf(Head.front(), {"new", "sizeof", "throw", "not"}))
    return Continuation::None;
  bool FollowsType = isWord(Head[Parameters - 2]) ||
                     isOneOf(Head.front(), {"void", "char", "int", "double",
                                            "const", "auto"}) ||
                     (Head[Parameters - 2] == ">" && is_contained(Head, "<"));
  return FollowsType ? Continuation::IfBrace : Continuation::None;
}

Continuation continuationOf(std::string Code) {
  std::optional<SmallVector<StringRef>> Tokens = tokensOf(Code);
  if (!Tokens)
    return Continuation::Needed;
  constexpr StringRef Openers = "([{", Closers = ")]}";
  SmallVector<size_t> Open;
  SmallVector<StringRef> Head;
  for (StringRef Token : *Tokens) {
    if (Openers.contains(Token.front()))
      Open.push_back(Openers.find(Token.front()));
    else if (Closers.contains(Token.front()) &&
             (Open.empty() || Closers[Open.pop_back_val()] != Token.front()))
      return Continuation::None;
    if (Open.empty() && isOneOf(Token, {";", "}"}))
      Head.clear();
    else if (Open.empty())
      Head.push_back(Token);
  }
  return Open.empty() ? continuationOfHead(Head) : Continuation::Needed;
}

bool isBlank(std::string Code) {
  bool IsDirective = StringRef(Code).ltrim().starts_with("#");
  std::optional<SmallVector<StringRef>> Tokens = tokensOf(Code);
  return !IsDirective && Tokens && Tokens->empty();
}

} // namespace outboard
