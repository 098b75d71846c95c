//===- KeptProcess.h - The keeper's view of one process ---------*- C++ -*-===//

#ifndef OUTBOARD_PROCESS_KEPTPROCESS_H
#define OUTBOARD_PROCESS_KEPTPROCESS_H

#include "Protocol/ProcessMessages.h"
#include "System/Descriptor.h"
#include "System/Mapping.h"

#include <ctime>

namespace outboard {

class KeptProcess {
public:
  /// \p Record holds its CrashRecord.
  KeptProcess(Mapping Record, Descriptor Lifeline)
      : Lifeline(std::move(Lifeline)), Record(std::move(Record)) {}
  KeptProcess(const KeptProcess &) = delete;
  ~KeptProcess() { disarm(); }

  /// These do nothing before the pid is known, or after the end.
  void signal(int Signal) const;
  /// Has it record where it is, and holds it there while \p Then runs.
  void sample(llvm::function_ref<void()> Then);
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

private:
  CrashRecord &record() const {
    return *reinterpret_cast<CrashRecord *>(Record.base());
  }
  void disarm();

  Mapping Record;
  std::optional<timer_t> CPUTimer;
  bool HasPassedCPULimit = false;
};

} // namespace outboard

#endif // OUTBOARD_PROCESS_KEPTPROCESS_H
