//===- LineReader.cpp - Where the lines come from -------------------------===//

#include "LineReader.h"

#include "clang/Basic/CharInfo.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

#include <clocale>
#include <histedit.h>
#include <iostream>
#include <unistd.h>

using namespace llvm;

namespace outboard {

bool hasColour(int FD) {
  return sys::Process::FileDescriptorHasColors(FD) &&
         sys::Process::GetEnv("NO_COLOR").value_or("").empty();
}

namespace {
class ScriptReader final : public LineReader {
  Event read(std::string &Line, bool) override {
    if (!std::getline(std::cin, Line))
      return Event::End;
    // As an editor on Windows saves it.
    StringRef Text = Line;
    Text.consume_front("\xef\xbb\xbf");
    Text.consume_back("\r");
    Line = Text.str();
    return Event::Line;
  }
};

class TerminalReader final : public LineReader {
public:
  explicit TerminalReader(Completer Complete);
  ~TerminalReader() override {
    ::el_end(Editor);
    ::history_end(Past);
  }

private:
  static constexpr int HistoryLines = 1000;
  static constexpr size_t MaxListedNames = 100;

  static TerminalReader &of(EditLine *Editor) {
    void *Self = nullptr;
    ::el_get(Editor, EL_CLIENTDATA, &Self);
    return *static_cast<TerminalReader *>(Self);
  }

  Event read(std::string &Line, bool IsContinuation) override;
  unsigned char complete();

  const Completer Complete;
  const std::string HistoryPath;
  History *const Past = ::history_init();
  EditLine *Editor;
  std::string Prompt;
  bool WasInterrupted = false;
};
} // namespace

/// Empty if there is no home directory.
static std::string prepareHistoryPath() {
  SmallString<128> Path(sys::Process::GetEnv("XDG_STATE_HOME").value_or(""));
  if (Path.empty()) {
    if (!sys::path::home_directory(Path))
      return "";
    sys::path::append(Path, ".local", "state");
  }
  sys::path::append(Path, "outboard");
  std::ignore = sys::fs::create_directories(Path, true, sys::fs::owner_all);
  sys::path::append(Path, "history");
  return std::string(Path);
}

TerminalReader::TerminalReader(Completer Complete)
    : Complete(std::move(Complete)), HistoryPath(prepareHistoryPath()) {
  HistEvent Unused;
  ::history(Past, &Unused, H_SETSIZE, HistoryLines);
  ::history(Past, &Unused, H_SETUNIQUE, 1);
  ::history(Past, &Unused, H_LOAD, HistoryPath.c_str());

  std::setlocale(LC_CTYPE, "");
  // With its output redirected, the user must still see what they type.
  Editor = ::el_init("outboard-repl", stdin,
                     ::isatty(STDOUT_FILENO) ? stdout : stderr, stderr);
  ::el_set(Editor, EL_CLIENTDATA, this);
  ::el_set(Editor, EL_EDITOR, "emacs");
  ::el_set(Editor, EL_SIGNAL, 1);
  ::el_set(Editor, EL_HIST, ::history, Past);
  ::el_set(
      Editor, EL_PROMPT_ESC,
      +[](EditLine *Editor) { return of(Editor).Prompt.c_str(); }, '\1');
  ::el_set(
      Editor, EL_ADDFN, "complete", "Complete a name",
      +[](EditLine *Editor, int) { return of(Editor).complete(); });
  // As a key. The signal would be missed if it came between two reads.
  ::el_set(Editor, EL_SETTY, "-d", "-intr", nullptr);
  ::el_set(
      Editor, EL_ADDFN, "interrupt", "Drop the input",
      +[](EditLine *Editor, int) -> unsigned char {
        of(Editor).WasInterrupted = true;
        return CC_NEWLINE;
      });
  ::el_set(Editor, EL_BIND, "^C", "interrupt", nullptr);
  ::el_set(Editor, EL_BIND, "\t", "complete", nullptr);
  ::el_set(Editor, EL_BIND, "^R", "em-inc-search-prev", nullptr);
  ::el_set(Editor, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
  ::el_set(Editor, EL_BIND, "\033[3~", "ed-delete-next-char", nullptr);
  ::el_source(Editor, nullptr);
}

LineReader::Event TerminalReader::read(std::string &Line, bool IsContinuation) {
  Prompt = IsContinuation ? "..." : "c++";
  if (hasColour(STDOUT_FILENO))
    Prompt = "\1\033[1;32m\1" + Prompt + ">\1\033[0m\1 ";
  else
    Prompt += "> ";
  // Or keys that follow the prompt at once would be the terminal's to edit.
  ::el_set(Editor, EL_PREP_TERM, 1);
  int Size = 0;
  const char *Text = ::el_gets(Editor, &Size);
  if (std::exchange(WasInterrupted, false) || (Size < 0 && errno == EINTR))
    return errs() << "^C\n", Event::Interrupt;
  if (!Text)
    return errs() << '\n', Event::End;
  Line = StringRef(Text).rtrim("\r\n");
  if (!StringRef(Line).trim().empty()) {
    // At once, and after what another REPL may have added meanwhile.
    HistEvent Unused;
    if (sys::fs::exists(HistoryPath))
      ::history(Past, &Unused, H_CLEAR);
    ::history(Past, &Unused, H_LOAD, HistoryPath.c_str());
    ::history(Past, &Unused, H_ENTER, Line.c_str());
    ::history(Past, &Unused, H_SAVE, HistoryPath.c_str());
  }
  return Event::Line;
}

unsigned char TerminalReader::complete() {
  const LineInfo &Typed = *::el_line(Editor);
  StringRef Text(Typed.buffer, Typed.cursor - Typed.buffer), Before = Text;
  // It is indentation, perhaps in pasted code.
  if (Text.empty() || isSpace(Text.back()))
    return ::el_insertstr(Editor, "  "), CC_REFRESH;
  while (!Before.empty() && clang::isAsciiIdentifierContinue(Before.back()))
    Before = Before.drop_back();
  StringRef Prefix = Text.drop_front(Before.size());

  std::vector<std::string> Names = Complete(Before, Prefix);
  if (Names.empty())
    return CC_ERROR;
  auto Common = std::ranges::mismatch(Names.front(), Names.back()).in1;
  std::string Rest(Names.front().begin() + Prefix.size(), Common);
  if (!Rest.empty())
    return ::el_insertstr(Editor, Rest.c_str()), CC_REFRESH;
  if (Names.size() == 1)
    return CC_NORM;
  errs() << '\n' << join(ArrayRef(Names).take_front(MaxListedNames), "  ");
  if (Names.size() > MaxListedNames)
    errs() << "  and " << Names.size() - MaxListedNames << " more";
  errs() << '\n';
  return CC_REDISPLAY;
}

std::unique_ptr<LineReader> LineReader::create(Completer Complete) {
  if (::isatty(STDIN_FILENO))
    return std::make_unique<TerminalReader>(std::move(Complete));
  return std::make_unique<ScriptReader>();
}

} // namespace outboard
