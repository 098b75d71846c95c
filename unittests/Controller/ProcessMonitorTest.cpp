//===- ProcessMonitorTest.cpp - Supervision, with no process --------------===//

#include "Controller/ProcessMonitor.h"
#include "Matchers.h"
#include "System/Time.h"

#include <csignal>
#include <deque>

using namespace outboard;
using namespace outboard::test;

namespace {

/// Reports what a test tells it to, and ends only by SIGKILL.
class ScriptedSupervisor final : public Supervisor {
public:
  std::optional<ProcessEvent> next(Deadline Until) override {
    std::unique_lock Lock(Mutex);
    waitUntil(Changed, Lock, Until, [&] { return !Events.empty(); });
    if (Events.empty())
      return std::nullopt;
    std::optional<ProcessEvent> First = std::move(Events.front());
    Events.pop_front();
    return First;
  }
  void interrupt() override { report(std::nullopt); }
  void send(ProcessCommand Command) override {
    if (Command.What == ProcessCommand::Kill)
      report({{ProcessEvent::Signaled, SIGKILL}});
  }
  bool reportsPlace() const override { return true; }
  void report(std::optional<ProcessEvent> Event) {
    std::lock_guard Lock(Mutex);
    Events.push_back(std::move(Event));
    Changed.notify_all();
  }

private:
  std::mutex Mutex;
  std::condition_variable Changed;
  std::deque<std::optional<ProcessEvent>> Events;
};

TEST(ProcessMonitor, TurnsEventsIntoStatesAndOneOutcome) {
  auto Watcher = std::make_unique<ScriptedSupervisor>();
  ScriptedSupervisor &Script = *Watcher;
  ExecutorHandle Handle = Must(watchOnly(std::move(Watcher)));
  Script.report({{ProcessEvent::Started, 41}});
  EXPECT_EQ(Handle.waitFor(ExecutorState::Running), ExecutorState::Running);
  EXPECT_EQ(Handle.pid(), 41);
  Handle.cancel();
  Script.report({{ProcessEvent::Stopped, SIGTSTP}});
  EXPECT_EQ(Handle.waitFor(ExecutorState::Stopped), ExecutorState::Stopped);
  Handle.kill();
  EXPECT_EQ(Handle.wait()->Signal, SIGKILL);
  EXPECT_TRUE(Handle.wait()->Requested);
}

TEST(ProcessMonitor, AFarExecutorHasItsNodeOnceItIsRunning) {
  auto Watcher = std::make_unique<ScriptedSupervisor>();
  ScriptedSupervisor &Script = *Watcher;
  std::shared_ptr<SessionState> State = Must(SessionState::create());
  State->callbacks().detach();
  auto Monitor = std::make_shared<ProcessMonitor>(
      std::move(Watcher), State, SessionOptions(), ProcessOptions());
  Must(Monitor->start(nullptr, [State](Outcome Ending, auto) {
    State->end(std::move(Ending), Deadline::immediate());
  }));

  Script.report({{ProcessEvent::Assigned, 0, "node7"}});
  Script.report({{ProcessEvent::Started, 41}});
  Monitor->running(41);
  ExecutorHandle Handle(State);
  EXPECT_EQ(Handle.node(), "node7");
  Handle.kill();
  EXPECT_EQ(Handle.wait()->Signal, SIGKILL);
}

} // namespace
