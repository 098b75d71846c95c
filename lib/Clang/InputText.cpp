//===- InputText.cpp - An input, before clang parses it -------------------===//

#include "Clang/InputText.h"
#include "Support/Error.h"

#include "clang/Basic/LangOptions.h"
#include "clang/Lex/Lexer.h"

using namespace llvm;

namespace outboard {

InputTokens::InputTokens(StringRef Code) {
  clang::LangOptions Language;
  std::vector<std::string> Includes;
  clang::LangOptions::setLangDefaults(Language, clang::Language::CXX, Triple(),
                                      Includes);
  // This is a token of its own, unless something that is open takes it.
  std::string Marked = Code.str() + "\n@";
  clang::Lexer Source({}, Language, Marked.data(), Marked.data(),
                      Marked.data() + Marked.size());
  int Conditionals = 0;
  bool IsInDirective = false, FollowsHash = false;
  clang::Token Next;
  while (!Source.LexFromRawLexer(Next)) {
    StringRef Text = Code.substr(
        Source.getCurrentBufferOffset() - Next.getLength(), Next.getLength());
    if (Next.isAtStartOfLine())
      IsInDirective = Text == "#";
    if (std::exchange(FollowsHash, IsInDirective && Next.isAtStartOfLine()))
      Conditionals += Text.starts_with("if") - (Text == "endif");
    HasConditionals |= Conditionals > 0;
    if (IsInDirective || Text.empty())
      continue;
    Tokens.push_back(Text);
    HasStrayQuote |= !Conditionals && Next.is(clang::tok::unknown) &&
                     Text.find_first_of("\"'") != StringRef::npos;
  }
  IsOpen = Conditionals > 0 || Next.getLength() != 1 || !Next.isAtStartOfLine();
}

Expected<std::string> prepareInput(StringRef Code) {
  InputTokens Lexed(Code);
  std::string Prepared;
  const char *Copied = Code.begin();
  int Braces = 0, Parentheses = 0;
  bool StartsStatement = true;
  for (StringRef Token : Lexed.Tokens) {
    if (StartsStatement && (Token == "+" || Token == "-"))
      Prepared.append(std::exchange(Copied, Token.begin()), Token.begin())
          .append("(void)0, ");
    Braces += (Token == "{") - (Token == "}");
    Parentheses += (Token == "(") - (Token == ")");
    StartsStatement = !Braces && !Parentheses && Token == ";";
  }
  if (Braces > 0 && (Lexed.IsOpen || !Lexed.HasConditionals))
    return makeError(Lexed.HasStrayQuote ? "a quote is never closed"
                                         : "a '{' is never closed");
  return Prepared.append(Copied, Code.end());
}

} // namespace outboard
