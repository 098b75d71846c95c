//===- KeptProcess.h - The keeper's view of one process ---------*- C++ -*-===//

#ifndef OUTBOARD_PROCESS_KEPTPROCESS_H
#define OUTBOARD_PROCESS_KEPTPROCESS_H

#include "Protocol/ProcessMessages.h"
#include "System/Descriptor.h"
#include "System/Mapping.h"

#include <ctime>

namespace outboard {

/// A CrashRecord, in a file that nobody can shrink under the keeper.
llvm::Expected<Descriptor> createRecordFile();
/// With no file, a new one that only a fork can share.
llvm::Expected<Mapping> mapRecord(const Descriptor &File);

class KeptProcess {
public:
  /// \p Record holds its CrashRecord.
  KeptProcess(Mapping Record, Descriptor Lifeline, bool IsConfined)
      : Lifeline(std::move(Lifeline)), Record(std::move(Record)),
        IsConfined(IsConfined) {}
  KeptProcess(const KeptProcess &) = delete;
  ~KeptProcess() { disarm(); }

  /// These do nothing before the pid is known, or after the end.
  void signal(int Signal) const;
  /// Has it record where it is, and holds it there while \p Then runs.
  void sample(llvm::function_ref<void()> Then, pid_t Thread = 0);
  /// It is about to be killed, and \p Reason stands for its status.
  void condemn(ProcessEvent Reason);
  /// Has the keeper get SIGXCPU, with \p Cookie, once it has used \p Limit.
  void limitCPU(Duration Limit, MemberID Cookie);
  void passedCPULimit();

  Duration cpuTime() const;

  /// Takes its last event, and adds what it had recorded.
  void ended(ProcessEvent Last);

  /// Zero until it has said.
  pid_t Pid = 0;
  Descriptor Lifeline;
  std::optional<ProcessEvent> Ending;
  /// When it is due SIGKILL.
  Deadline KillAt;
  /// Whether its process group is to go with it.
  bool TakesGroup = false;
  /// The children of the session's own processes may still be of use to the
  /// next one, and go only with the session.
  bool WasCurrent = false;
  /// The checkpoint that it last began, and how many of that's two forks are
  /// still to come.
  uint64_t Parking = 0;
  unsigned ForksDue = 0;
  /// The socket to that, until this is known to be the current process.
  Descriptor ToParked;
  bool MayListThreads = false;

private:
  CrashRecord &record() const {
    return *reinterpret_cast<CrashRecord *>(Record.base());
  }
  void disarm();
  bool isThere() const;

  Mapping Record;
  const bool IsConfined;
  std::optional<ProcessEvent> Sentence;
  std::optional<timer_t> CPUTimer;
  bool HasPassedCPULimit = false;
};

} // namespace outboard

#endif // OUTBOARD_PROCESS_KEPTPROCESS_H
