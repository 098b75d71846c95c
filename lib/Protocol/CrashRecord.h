//===- CrashRecord.h - A backtrace that outlives its process ----*- C++ -*-===//

#ifndef OUTBOARD_PROTOCOL_CRASHRECORD_H
#define OUTBOARD_PROTOCOL_CRASHRECORD_H

#include <atomic>
#include <csignal>
#include <cstdint>
#include <string>
#include <vector>

namespace outboard {

/// A frame as the executor saw it, before any symbol is looked up.
struct RawStackFrame {
  uint64_t PC = 0;
  /// A return address lies after its call, perhaps on the next line.
  bool IsReturnAddress = false;
  uint64_t Repeats = 1;
  /// The loaded file that holds PC, if any, and what the loader added to its
  /// addresses.
  std::string Module;
  uint64_t LoadBias = 0;
  /// In hexadecimal. Tells whether a file on this machine is the same one.
  std::string BuildID;
};

/// Memory that an executor shares with its keeper. A signal handler fills it
/// in, with no descriptor or allocation, and the keeper reads it after the
/// death. The program may have scribbled on it.
struct CrashRecord {
  static constexpr unsigned MaxFrames = 256;
  static constexpr uint32_t NoName = ~0U;

  /// Those that report a crash.
  static constexpr int FatalSignals[] = {SIGSEGV, SIGBUS,  SIGFPE, SIGILL,
                                         SIGABRT, SIGTRAP, SIGSYS, SIGXCPU};
  /// Asks a running executor where it is. This is glibc's SIGCANCEL, which a
  /// program can't block or handle through libc, and which glibc ignores when
  /// it comes from another process.
  static constexpr int SampleSignal = 32;

  enum Stage : uint32_t {
    Empty,
    Written,
    /// After a sample: SIGTERM is on its way, so the program may go on.
    Released,
  };

  struct SavedStackFrame {
    uint64_t PC, LoadBias, Repeats;
    uint32_t ModuleName, BuildID; ///< Offsets into Names, or NoName.
    uint32_t IsReturnAddress;
  };

  /// A futex, which holds a Stage. Storing Written releases the rest of the
  /// record to the keeper; after a crash, the wait for the process does.
  std::atomic<uint32_t> Progress;
  /// Threads that are running a call, so that a sample finds one; or zero. The
  /// main thread comes first. These are hints, so any ordering will do.
  std::atomic<int32_t> ThreadsInCalls[8];
  /// Set as the first crash's handler begins. One that gets stuck is ended by
  /// SIGKILL, and this is then the cause.
  int32_t DyingOf;
  int32_t Signal;
  uint32_t HasFaultAddress;
  uint32_t IsStackOverflow;
  uint64_t FaultAddress;
  uint32_t FrameCount;
  uint32_t NameBytes;
  SavedStackFrame Frames[MaxFrames];
  char Names[8192];

  std::vector<RawStackFrame> frames() const;
};

} // namespace outboard

#endif // OUTBOARD_PROTOCOL_CRASHRECORD_H
