//===- HelperProcess.cpp - A program run on the way to an executor --------===//

#include "Remote/Carriers/HelperProcess.h"
#include "Support/Error.h"
#include "System/Signals.h"

#include "llvm/ADT/StringExtras.h"

#include <unistd.h>

using namespace llvm;

namespace outboard {

static constexpr size_t MaxTextBytes = 64 << 10;
static constexpr size_t MaxQuotedLines = 8, MaxQuotedLineBytes = 400;

Expected<std::unique_ptr<HelperProcess>>
HelperProcess::start(SpawnRequest Request) {
  Expected<PipePair> Pipes = PipePair::create();
  if (!Pipes)
    return Pipes.takeError();
  Pipes->Near.In.setNonBlocking();
  for (int FD = 0; FD != 3; ++FD)
    if (Request.Streams[FD] < 0)
      Request.Streams[FD] =
          (FD == STDIN_FILENO ? Pipes->Far.In : Pipes->Far.Out).get();

  Expected<std::unique_ptr<ChildProcess>> Child = ChildProcess::start(Request);
  // Without its type, which would say that the executor is what's missing.
  if (!Child)
    return makeError(toString(Child.takeError()));
  return std::unique_ptr<HelperProcess>(
      new HelperProcess(std::move(*Child), std::move(Pipes->Near.In)));
}

void HelperProcess::watch(std::vector<pollfd> &Watched) const {
  Watched.push_back({Output.get(), POLLIN, 0});
  Watched.push_back({Child->eventFD(), POLLIN, 0});
}

void HelperProcess::collect() {
  // The events first, so that an ending comes with all that was written.
  while (std::optional<ProcessEvent> Event = Child->takeEvent()) {
    if (Event->What == ProcessEvent::Stopped)
      WantsTerminal |= Event->Value == SIGTTIN || Event->Value == SIGTTOU;
    if (Event->isLast())
      Ending = std::move(Event);
  }
  pollfd Watched{Output.get(), POLLIN, 0};
  if (!pollUntil(Watched, Deadline::immediate()))
    return;
  std::vector<char> Buffer(MaxTextBytes);
  ssize_t Size = ::read(Output.get(), Buffer.data(), Buffer.size());
  if (Size == 0)
    Output.reset();
  Text.append(Buffer.data(), std::max<ssize_t>(Size, 0));
  if (Text.size() > MaxTextBytes)
    Text.erase(0, Text.size() - MaxTextBytes);
}

bool HelperProcess::wait(Deadline Until) {
  for (collect(); !Ending && !Until.hasPassed(); collect()) {
    std::vector<pollfd> Watched;
    watch(Watched);
    pollUntil(Watched, Until);
  }
  return Ending.has_value();
}

std::optional<ProcessEvent> HelperProcess::stop(Duration ExitTime,
                                                Duration Grace) {
  if (wait(ExitTime))
    return Ending;
  // Not the tree, which may hold an executor: if that died of this, its keeper
  // would spare its descendants.
  Child->signalGroup(SIGTERM);
  Child->signalGroup(SIGCONT);
  if (!wait(Grace))
    Child->signalTree(SIGKILL);
  return std::nullopt;
}

std::string HelperProcess::quote(function_ref<bool(StringRef)> IsNoise) const {
  SmallVector<StringRef> Lines;
  SplitString(Text, Lines, "\r\n");
  if (IsNoise)
    erase_if(Lines, IsNoise);
  std::string Quoted;
  for (StringRef Line : ArrayRef(Lines).take_back(MaxQuotedLines)) {
    Quoted += "\n>>> ";
    // It may come from another machine, and is going to a terminal.
    for (char C : Line.take_front(MaxQuotedLineBytes))
      Quoted += isASCII(C) && !isPrint(C) ? ' ' : C;
  }
  return Quoted;
}

std::string describeEnding(const ProcessEvent &Ending) {
  if (Ending.What == ProcessEvent::Exited)
    return "exited with status " + itostr(Ending.Value);
  if (Ending.What == ProcessEvent::Signaled)
    return "was killed by " + describeSignal(Ending.Value);
  return "ended";
}

} // namespace outboard
