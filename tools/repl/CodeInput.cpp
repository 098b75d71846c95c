//===- CodeInput.cpp - The standard input of the user's code --------------===//

#include "CodeInput.h"
#include "System/Thread.h"

#include <unistd.h>

using namespace llvm;

namespace outboard {

Expected<CodeInput> CodeInput::create(bool IsFar) {
  CodeInput New;
  bool IsTerminal = ::isatty(STDIN_FILENO);
  if (IsTerminal && !IsFar)
    return New;
  if (Error Err = Pipe::create().moveInto(New.Forwarded))
    return Err;
  // What the code doesn't read mustn't hold the REPL up.
  New.Forwarded.Write.setNonBlocking();
  if (!IsTerminal)
    New.Forwarded.Write.reset();
  return New;
}

int CodeInput::fd() const {
  return Forwarded.Read ? Forwarded.Read.get() : STDIN_FILENO;
}

void CodeInput::offerDuring(function_ref<void()> Work) const {
  // What has been typed or pasted already is more likely the next command.
  pollfd Terminal{STDIN_FILENO, POLLIN, 0};
  if (!Forwarded.Write || pollUntil(Terminal, Deadline::immediate()))
    return Work();
  std::optional<EventFD> Done = expectedToOptional(EventFD::create());
  if (!Done)
    return Work();
  auto Forward = [&] {
    pollfd Events[] = {{Done->fd(), POLLIN, 0}, Terminal};
    char Line[4096];
    while (pollUntil(Events, Deadline::never()) && !Events[0].revents) {
      ssize_t Size = ::read(STDIN_FILENO, Line, sizeof(Line));
      if (Size <= 0)
        return;
      writeWithoutSigpipe(Forwarded.Write.get(), ArrayRef(Line, Size));
    }
  };
  std::optional<Thread> Forwarder =
      expectedToOptional(Thread::start("outboard-stdin", Forward));
  Work();
  Done->set();
}

} // namespace outboard
