//===- LinkerScript.cpp - Scripts that stand for libraries ----------------===//

#include "Link/Input/LinkerScript.h"

#include "Link/Input/InputFile.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace outboard {

namespace {
class ScriptParser {
public:
  explicit ScriptParser(MemoryBufferRef File)
      : File(File), Rest(File.getBuffer()) {}

  Expected<LinkerScript> parse();

private:
  StringRef nextToken();
  Error readArguments(StringRef Command, std::vector<StringRef> &Arguments);
  void addInputs(ArrayRef<StringRef> Names);

  MemoryBufferRef File;
  StringRef Rest;
  LinkerScript Script;
};
} // namespace

/// Empty at the end of the file.
StringRef ScriptParser::nextToken() {
  constexpr StringRef Separators = " \t\r\n\f\v,;";
  for (Rest = Rest.ltrim(Separators); Rest.consume_front("/*");)
    Rest = Rest.split("*/").second.ltrim(Separators);

  size_t Size = 1;
  if (Rest.starts_with("\""))
    Size = std::min(Rest.find('"', 1), Rest.size()) + 1;
  else if (!Rest.starts_with("(") && !Rest.starts_with(")"))
    Size = Rest.find_first_of(" \t\r\n\f\v,;()");
  StringRef Token = Rest.take_front(Size);
  Rest = Rest.substr(Size);
  return Token;
}

Error ScriptParser::readArguments(StringRef Command,
                                  std::vector<StringRef> &Arguments) {
  // Every library is linked as needed, so AS_NEEDED only adds parentheses.
  size_t Depth = 0;
  do {
    StringRef Token = nextToken();
    if (Token.empty() || (Depth == 0 && Token != "("))
      return inputError(File, "corrupt linker script: " + Command +
                                  " needs a list in parentheses");
    if (Token == "(")
      ++Depth;
    else if (Token == ")")
      --Depth;
    else if (Token != "AS_NEEDED")
      Arguments.push_back(Token.trim('"'));
  } while (Depth);
  return Error::success();
}

void ScriptParser::addInputs(ArrayRef<StringRef> Names) {
  for (StringRef Name : Names) {
    bool IsLibrary = Name.consume_front("-l");
    Name.consume_front("="); // The system root, which is "/".
    Script.Inputs.push_back(
        {IsLibrary ? LinkInput::Library : LinkInput::File, Name.str()});
  }
}

Expected<LinkerScript> ScriptParser::parse() {
  constexpr StringRef Supported[] = {
      "INPUT", "GROUP", "SEARCH_DIR", "OUTPUT_FORMAT", "OUTPUT_ARCH", "TARGET"};
  constexpr StringRef Unsupported[] = {"SECTIONS", "MEMORY",  "PHDRS", "ENTRY",
                                       "VERSION",  "PROVIDE", "EXTERN"};
  StringRef Command = nextToken();
  if (!is_contained(Supported, Command) && !is_contained(Unsupported, Command))
    return inputError(File, "is a text file, not an object file; if it is "
                            "source code, compile it first, as with `cc -c`");

  for (; !Command.empty(); Command = nextToken()) {
    if (!is_contained(Supported, Command))
      return inputError(File, "the linker script command " +
                                  Command.take_front(40) + " is not supported");
    std::vector<StringRef> Arguments;
    if (Error Err = readArguments(Command, Arguments))
      return Err;
    if (Command == "INPUT") {
      addInputs(Arguments);
    } else if (Command == "GROUP") {
      Script.Inputs.push_back({LinkInput::StartGroup});
      addInputs(Arguments);
      Script.Inputs.push_back({LinkInput::EndGroup});
    } else if (Command == "SEARCH_DIR") {
      for (StringRef Directory : Arguments)
        Script.LibraryDirectories.push_back(Directory.ltrim('=').str());
    }
  }
  return std::move(Script);
}

Expected<LinkerScript> parseLinkerScript(MemoryBufferRef File) {
  return ScriptParser(File).parse();
}

} // namespace outboard
