//===- Filter.h - The seccomp filter, and its calls -------------*- C++ -*-===//

#ifndef OUTBOARD_SANDBOX_FILTER_H
#define OUTBOARD_SANDBOX_FILTER_H

#include "System/Descriptor.h"
#include "outboard/Options.h"

#include <array>

namespace outboard::sandbox {

/// Puts this process, which must have one thread, under the filter for good.
/// Gives the descriptor on which its other calls arrive.
llvm::Expected<Descriptor> installFilter(const SandboxPolicy &Policy);

bool isSyscallName(llvm::StringRef Name);

/// A system call whose thread is waiting for an answer. Its arguments can't
/// change meanwhile, but what they point to can.
class Syscall {
public:
  /// Call it once \p Listener is readable. A signal may have withdrawn the
  /// call.
  static std::optional<Syscall> receive(const Descriptor &Listener);

  /// Empty for one that is newer than this build.
  const std::string &name() const { return Name; }
  pid_t thread() const { return Thread; }
  uint64_t operator[](size_t Index) const { return Arguments[Index]; }
  /// An argument of which the kernel takes only the low half.
  int intAt(size_t Index) const { return int(Arguments[Index]); }

  /// Copies from the caller's memory, and gives how much there was.
  size_t read(uint64_t Address, void *To, size_t Size) const;

  /// \name Answers
  /// @{
  /// Only for a call that is harmless whatever its pointers lead to. False if
  /// it has been withdrawn.
  bool allow() const;
  /// Zero makes it succeed without running.
  void finish(int Errno) const;
  /// Makes it return a copy of \p File.
  void give(const Descriptor &File, bool ClosesOnExec) const;
  /// @}

private:
  bool respond(int64_t Value, int Errno, uint32_t Flags) const;

  int Listener = -1;
  uint64_t ID = 0;
  pid_t Thread = 0;
  std::string Name;
  std::array<uint64_t, 6> Arguments{};
};

} // namespace outboard::sandbox

#endif // OUTBOARD_SANDBOX_FILTER_H
