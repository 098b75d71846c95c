//===- Report.cpp - A run's ending, as JSON -------------------------------===//

#include "Program/Report.h"
#include "Support/Error.h"
#include "System/Signals.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"

#include <fcntl.h>

using namespace llvm;

namespace outboard {

static constexpr int ReportVersion = 1;

Expected<ReportFile> ReportFile::create(const std::string &Path) {
  // `--report a.o b.o` is an easy slip.
  file_magic Kind;
  if (sys::fs::is_regular_file(Path) && !identify_magic(Path, Kind) &&
      is_contained<std::initializer_list<file_magic::Impl>>(
          {file_magic::archive, file_magic::elf_relocatable,
           file_magic::elf_shared_object, file_magic::elf_executable},
          Kind))
    return makeError("will not write the report over '" + Path +
                     "', which is an object file or a library");

  // A stream such as /dev/stdout may already hold output, and is only added to.
  int Mode = StringRef(Path).starts_with("/dev/") ? O_APPEND : O_TRUNC;
  Expected<Descriptor> File = Descriptor::adopt(
      ::open(Path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | Mode, 0666),
      "cannot write the report to '" + Path + "'");
  if (!File)
    return File.takeError();
  return ReportFile(Path, std::move(*File));
}

static json::Value textOrNull(StringRef Text) {
  if (Text.empty())
    return nullptr;
  return json::isUTF8(Text) ? Text.str() : json::fixUTF8(Text);
}

static json::Value addressOrNull(std::optional<uint64_t> Address) {
  return textOrNull(Address ? "0x" + utohexstr(*Address, /*LowerCase=*/true)
                            : "");
}

static void writeSeconds(json::OStream &JSON, StringRef Key,
                         std::optional<Duration> Time) {
  JSON.attributeBegin(Key);
  if (Time)
    JSON.rawValue(
        [&](raw_ostream &OS) { OS << format("%.6f", Time->count() / 1e9); });
  else
    JSON.value(nullptr);
  JSON.attributeEnd();
}

static void writeFrame(json::OStream &JSON, const StackFrame &Frame) {
  JSON.attribute("function", textOrNull(Frame.Function));
  JSON.attribute("file", textOrNull(Frame.File));
  JSON.attribute("line", Frame.Line ? json::Value(Frame.Line) : nullptr);
  JSON.attribute("address", addressOrNull(Frame.Address));
  JSON.attribute("module", textOrNull(Frame.Module));
  JSON.attribute("repeats", Frame.Repeats);
}

Error ReportFile::write(const RunResult &Result) {
  const Outcome &Ending = Result.Ending;
  raw_fd_ostream Out(File.get(), /*shouldClose=*/false);
  json::OStream JSON(Out, /*IndentSize=*/2);
  JSON.object([&] {
    JSON.attribute("version", ReportVersion);
    JSON.attribute("outcome", toString(Ending.Kind));
    JSON.attribute("orderly", Ending.Orderly);
    // After our own kill, the wait status is no news about the program.
    bool HasStatus = Ending.Kind == OutcomeKind::Exited ||
                     Ending.Kind == OutcomeKind::Signaled ||
                     Ending.Kind == OutcomeKind::TimedOut ||
                     Ending.Kind == OutcomeKind::Violation;
    JSON.attribute("exit_code", HasStatus ? Ending.ExitCode : std::nullopt);
    JSON.attribute("signal", textOrNull(HasStatus && Ending.Signal
                                            ? signalName(*Ending.Signal)
                                            : ""));
    JSON.attribute("fault_address", addressOrNull(Ending.FaultAddress));
    JSON.attribute("syscall", textOrNull(Ending.Syscall));
    JSON.attribute("message", textOrNull(Result.message().value_or("")));
    JSON.attributeArray("backtrace", [&] {
      for (const StackFrame &Frame : Ending.Backtrace)
        JSON.object([&] { writeFrame(JSON, Frame); });
    });
    writeSeconds(JSON, "wall_seconds", Ending.WallTime);
    writeSeconds(JSON, "cpu_seconds", Ending.CPUTime);
    JSON.attribute("max_rss_bytes", Ending.MaxResidentBytes);
  });
  Out << '\n';
  Out.flush();
  int Errno = Out.error().value();
  Out.clear_error();
  return Errno ? systemError("cannot write the report to '" + Path + "'", Errno)
               : Error::success();
}

} // namespace outboard
