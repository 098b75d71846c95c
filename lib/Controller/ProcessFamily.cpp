//===- ProcessFamily.cpp - One supervisor, shared among many processes ----===//

#include "Controller/ProcessFamily.h"
#include "Process/PipedOutput.h"
#include "System/Time.h"
#include "Transport/DescriptorTransport.h"
#include "Transport/RingTransport.h"

#include <csignal>

using namespace llvm;

namespace outboard {

class ProcessFamily::MemberSupervisor final : public Supervisor {
public:
  MemberSupervisor(ProcessFamily &Family, MemberID ID)
      : Family(Family), ID(ID) {
    std::lock_guard Lock(Family.Mutex);
    Family.Watchers[ID] = this;
    if (Family.Last)
      post(Family.lastEventFor(ID));
  }

  ~MemberSupervisor() override {
    std::unique_lock Lock(Family.Mutex);
    Family.Watchers.erase(ID);
    Lock.unlock();
    if (!HasEnded && ID != FirstMember)
      send({ProcessCommand::Kill});
  }

  /// Needs the lock.
  void post(ProcessEvent Event) {
    if (HasEnded)
      return;
    HasEnded = Event.isLast();
    Event.Member = 0;
    // Only the latest stop or continuation matters.
    Unread = std::move(Event);
    Changed.notify_all();
  }

  std::optional<ProcessEvent> next(Deadline Until) override {
    std::unique_lock Lock(Family.Mutex);
    waitUntil(Changed, Lock, Until,
              [&] { return std::exchange(IsInterrupted, false) || Unread; });
    return std::exchange(Unread, std::nullopt);
  }

  void interrupt() override {
    std::lock_guard Lock(Family.Mutex);
    IsInterrupted = true;
    Changed.notify_all();
  }

  void send(ProcessCommand Command) override {
    Command.Member = ID;
    Family.Root.send(Command);
  }

  bool isFar() const override { return Family.Root.isFar(); }

private:
  ProcessFamily &Family;
  const MemberID ID;
  std::condition_variable Changed;
  std::optional<ProcessEvent> Unread;
  bool IsInterrupted = false, HasEnded = false;
};

std::unique_ptr<Supervisor> ProcessFamily::watch(MemberID ID) {
  return std::make_unique<MemberSupervisor>(*this, ID);
}

static Expected<std::unique_ptr<Transport>> createChannel(bool UsesRing,
                                                          MemberFiles &Files) {
  if (UsesRing) {
    Descriptor &Memory = Files[MemberFiles::Ring];
    if (Error Err = RingTransport::createMemory().moveInto(Memory))
      return Err;
    return RingTransport::create(Memory, RingTransport::Controller);
  }
  Expected<PipePair> Pipes = PipePair::create();
  if (!Pipes)
    return Pipes.takeError();
  Files[MemberFiles::FramesIn] = std::move(Pipes->Far.In);
  Files[MemberFiles::FramesOut] = std::move(Pipes->Far.Out);
  return DescriptorTransport::create(std::move(Pipes->Near.In),
                                     std::move(Pipes->Near.Out));
}

Expected<Connection> ProcessFamily::fork(uint64_t Checkpoint, MemberID ID,
                                         bool UsesRing,
                                         const LaunchOptions *Branch) {
  LaunchOptions Options = Branch ? *Branch : LaunchOptions();
  Connection Route;
  MemberFiles Files;
  if (Error Err = createChannel(UsesRing, Files).moveInto(Route.Wire))
    return Err;
  Expected<std::unique_ptr<PipedOutput>> Output =
      PipedOutput::redirect(Options);
  if (!Output)
    return Output.takeError();
  if (*Output) {
    Files[MemberFiles::Stdout] = (*Output)->takeWriteEnd(/*IsStderr=*/false);
    Files[MemberFiles::Stderr] = (*Output)->takeWriteEnd(/*IsStderr=*/true);
  }
  Route.Output = std::move(*Output);
  Route.OnStdout = std::move(Options.OnStdout);
  Route.OnStderr = std::move(Options.OnStderr);

  Route.Watcher = watch(ID);
  Root.send({.What = ProcessCommand::Fork,
             .Value = Checkpoint,
             .Member = ID,
             .MemoryLimit = Options.MemoryLimit.value_or(0),
             .IsBranch = Branch != nullptr},
            std::move(Files));
  return Route;
}

void ProcessFamily::follow(MemberID ID) {
  {
    std::lock_guard Lock(Mutex);
    Current = ID;
  }
  Root.send({ProcessCommand::Follow, 0, ID});
}

ProcessEvent ProcessFamily::lastEventFor(MemberID ID) const {
  if (ID == Current || Last->What > ProcessEvent::TimedOut)
    return *Last;
  return {ProcessEvent::Signaled, SIGKILL,
          "the session that it was forked from has ended"};
}

void ProcessFamily::deliver(const ProcessEvent &Event) {
  std::lock_guard Lock(Mutex);
  if (Event.Member) {
    if (auto Found = Watchers.find(Event.Member); Found != Watchers.end())
      Found->second->post(Event);
    return;
  }
  Last = Event;
  for (auto [ID, Watcher] : Watchers)
    Watcher->post(lastEventFor(ID));
}

} // namespace outboard
