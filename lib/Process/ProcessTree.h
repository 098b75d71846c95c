//===- ProcessTree.h - Finding a process's descendants ----------*- C++ -*-===//

#ifndef OUTBOARD_PROCESS_PROCESSTREE_H
#define OUTBOARD_PROCESS_PROCESSTREE_H

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>
#include <sys/types.h>
#include <vector>

namespace outboard {

/// /proc/PID/status, as it was at one moment.
class ProcessStatus {
public:
  explicit ProcessStatus(pid_t Thread);
  /// A field's number, or zero if it has none.
  uint64_t operator[](llvm::StringRef Field) const;

private:
  std::string Text;
};

/// Zero if there is no such thread.
pid_t processOf(pid_t Thread);
std::optional<pid_t> parentOf(pid_t Pid);
/// Whether it is below the calling process.
bool isDescendant(pid_t Pid);
std::vector<pid_t> threadsOf(pid_t Pid);
/// Such as "'worker' (1234)", for each of its threads that isn't exiting.
std::vector<std::string> describeThreads(pid_t Pid, pid_t Except);

/// Parents first. It is quick, but not every kernel has what it reads.
std::vector<pid_t> descendantsOf(pid_t Root);

/// Signals every process below \p Root, parents first. One that forks meanwhile
/// may be missed; a subreaper can repeat this until it has no child left.
void signalDescendants(pid_t Root, int Signal);

} // namespace outboard

#endif // OUTBOARD_PROCESS_PROCESSTREE_H
