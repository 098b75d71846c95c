//===- slurm-job.cpp - Drives a Slurm executor through the library --------===//
///
/// \file
/// `start [SRUN OPTIONS]` launches one, and `attach ID` watches another
/// process's. Both print a line for each state, and obey lines of input:
/// cancel, kill, disconnect and drop.
///
//===----------------------------------------------------------------------===//

#include "outboard/Launch.h"

#include <iostream>
#include <mutex>
#include <unistd.h>

using namespace llvm;
using namespace outboard;

static const ExitOnError Must("error: ");

/// Subscribes before it looks, so that no state is missed; and prints each
/// once.
static void printStates(const ExecutorHandle &Job) {
  struct Printed {
    std::mutex Mutex;
    std::string Last;
  };
  auto Print = [Job, Shared = std::make_shared<Printed>()](ExecutorState) {
    std::lock_guard Lock(Shared->Mutex);
    std::string Line;
    raw_string_ostream OS(Line);
    OS << toString(Job.state()) << ": id=" << Job.id() << " node=" << Job.node()
       << " reason=" << Job.reason();
    if (std::optional<Outcome> Ending = Job.outcome())
      OS << " outcome=" << toString(Ending->Kind)
         << " requested=" << Ending->Requested
         << " message=" << Ending->Message;
    if (std::exchange(Shared->Last, Line) != Line)
      std::cout << Line << '\n'
                << std::flush;
  };
  Job.subscribe(Print);
  Print(Job.state());
}

int main(int Count, char **Arguments) {
  std::optional<PendingExecutor> Own;
  if (StringRef(Arguments[1]) == "start") {
    LaunchOptions Options;
    Options.Slurm.emplace(Arguments + 2, Arguments + Count);
    Options.StdinFD = -1;
    Own = Must(start(Options));
  }
  ExecutorHandle Job = Own ? Own->handle() : Must(attach(Arguments[2]));
  printStates(Job);

  for (std::string Order; std::getline(std::cin, Order);) {
    if (Order == "cancel")
      Job.cancel();
    else if (Order == "kill")
      Job.kill();
    else if (Order == "disconnect")
      Must(Must(Own->get())->disconnect());
    else if (Order == "drop")
      Own.reset();
  }
  Own.reset();
  // A subscriber may still be printing.
  std::cout.flush();
  ::_exit(0);
}
