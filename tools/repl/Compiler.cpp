//===- Compiler.cpp - Clang, with checkpoints of its own ------------------===//

#include "Compiler.h"
#include "CompilerServer.h"
#include "Support/Error.h"
#include "System/Time.h"

#include "llvm/Support/raw_ostream.h"

#include <sys/socket.h>
#include <unistd.h>

using namespace llvm;

namespace outboard {

Expected<Compiler> Compiler::spawn(int CancelFD, size_t UndoDepth) {
  Expected<SocketPair> Ends = SocketPair::create(SOCK_SEQPACKET);
  if (!Ends)
    return Ends.takeError();
  pid_t Child = ::fork();
  if (Child < 0)
    return systemError("cannot start the compiler");
  if (Child == 0) {
    Ends->Near.reset();
    serveAsCompiler(std::move(Ends->Far));
  }
  return Compiler(std::move(Ends->Near), CancelFD, UndoDepth);
}

/// It doesn't wait. If there can be no fork, the copy seems to have crashed.
static Descriptor forkOf(const Descriptor &Process) {
  std::optional<SocketPair> Ends =
      expectedToOptional(SocketPair::create(SOCK_SEQPACKET));
  if (!Ends)
    return {};
  Message{Message::Fork, {}, std::move(Ends->Far)}.send(Process);
  return std::move(Ends->Near);
}

Expected<Message> Compiler::ask(const Descriptor &Process, Message Request,
                                Deadline Until) {
  if (Request.send(Process)) {
    pollfd Events[] = {{Process.get(), POLLIN, 0}, {CancelFD, POLLIN, 0}};
    if (!pollUntil(Events, Until))
      return makeError("the input took too long to compile");
    if (Events[1].revents)
      return makeError("compiling was interrupted");
    if (std::optional<Message> Reply = Message::receive(Process))
      return std::move(*Reply);
  }
  return makeError("clang crashed on this input");
}

Error Compiler::start(StringRef Target, ArrayRef<std::string> Arguments) {
  Message Request{Message::Start, {Target.str()}};
  append_range(Request.Fields, Arguments);
  Expected<Message> Reply = ask(Current, std::move(Request), Deadline::never());
  if (!Reply)
    return Reply.takeError();
  if (Reply->What == Message::Failed)
    return makeError(StringRef(Reply->Fields.front()).rtrim());
  Candidate = forkOf(Current);
  keep();
  return Error::success();
}

Expected<std::optional<CompiledInput>>
Compiler::compile(StringRef Name, StringRef Code, MissingFinder FindMissing,
                  Deadline Until) {
  Expected<Message> Reply =
      ask(Current, {Message::Compile, {Name.str(), Code.str()}}, Until);
  while (Reply && Reply->What == Message::FindMissing)
    Reply =
        ask(Current, {Message::FindMissing, FindMissing(Reply->Fields)}, Until);
  if (!Reply || Reply->What == Message::Failed)
    discard();
  if (!Reply)
    return Reply.takeError();
  errs() << Reply->Fields.front();
  if (Reply->What == Message::Failed)
    return std::nullopt;

  // It forks while the input runs.
  Candidate = forkOf(Current);
  return CompiledInput{Name.str(),
                       {Reply->Fields.begin() + 2, Reply->Fields.end()},
                       /*HasEntry=*/!Reply->Fields[1].empty()};
}

void Compiler::remember(Parked State) {
  States.push_back(std::move(State));
  if (States.size() > UndoDepth + 1)
    States.pop_front();
}

void Compiler::keep() {
  remember(std::make_shared<Descriptor>(std::move(Candidate)));
}

void Compiler::discard() {
  Current = forkOf(*States.back());
  Candidate.reset();
}

void Compiler::undo() {
  States.pop_back();
  discard();
}

std::vector<std::string> Compiler::complete(StringRef Code, StringRef Prefix) {
  // Clang can't complete a member in a statement that is outside any function.
  for (StringRef Opening : {"", "void __completing() {"})
    if (std::optional<Message> Reply = expectedToOptional(ask(
            forkOf(*States.back()),
            {Message::Complete, {(Opening + Code).str(), Prefix.str()}}, 5s));
        Reply && !Reply->Fields.empty())
      return std::move(Reply->Fields);
  return {};
}

} // namespace outboard
