//===- MemoryMeter.h - All of a process's memory ----------------*- C++ -*-===//
///
/// \file
/// RLIMIT_DATA misses shared, file-backed and stack memory, and pages that have
/// been made read-only; RLIMIT_AS would count the executor's reservations; and
/// a cgroup takes privileges. So the keeper watches what is resident, and keeps
/// the books for the two kinds of memory that can exist without being mapped.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_SANDBOX_MEMORYMETER_H
#define OUTBOARD_SANDBOX_MEMORYMETER_H

#include "Process/KeptFamily.h"
#include "Sandbox/Filter.h"

namespace outboard::sandbox {

class MemoryMeter {
public:
  explicit MemoryMeter(uint64_t Limit) : Limit(Limit) {}

  /// Answers an mmap of shared, anonymous memory.
  void mapShared(const Syscall &Call);
  /// Answers a memfd_create.
  void createFile(const Syscall &Call);

  Deadline due() const { return Due; }
  /// Kills each process that is over the limit.
  void check(KeptFamily &Family);

private:
  uint64_t weighFiles();

  const uint64_t Limit;
  /// Nothing says when the last part of one is unmapped, so this only grows.
  uint64_t SharedBytes = 0;
  std::vector<Descriptor> Files;
  Deadline Due = Deadline::immediate();
};

} // namespace outboard::sandbox

#endif // OUTBOARD_SANDBOX_MEMORYMETER_H
