//===- Options.h - How to start and run an executor -------------*- C++ -*-===//
///
/// \file
/// Plain values, each with a usable default. Set members by name: later
/// releases add more.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_OPTIONS_H
#define OUTBOARD_OPTIONS_H

#include "outboard/Deadline.h"

#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace llvm::orc {
class TaskDispatcher;
} // namespace llvm::orc

namespace outboard {

/// What applies to either end of any session.
struct ChannelOptions {
  /// A larger frame is refused when sent, and a protocol error when received.
  /// Outboard's executor takes on its controller's limit.
  uint64_t MaxFrameBytes = uint64_t(2) << 30;
  /// Calls fail with QueueFull while this much is waiting to be written.
  uint64_t MaxQueuedBytes = uint64_t(1) << 30;
  /// Gets a line, with no newline, for each frame sent or received. Called on
  /// any thread, by one at a time; must not use the session.
  std::function<void(llvm::StringRef)> Trace;
};

/// What applies to the controller's end, however the executor is reached.
struct SessionOptions : ChannelOptions {
  /// Time to reach the executor and get Setup, and the longest that a running
  /// executor may fall silent inside a frame. A Slurm queue isn't counted.
  Duration ConnectTimeout = std::chrono::seconds(10);
  /// Wall time that the executor may run, counted from Setup.
  std::optional<Duration> Timeout;
  /// How long each step of an ending may take: Hangup, SIGTERM, then SIGKILL.
  Duration KillAfter = std::chrono::seconds(1);
  /// Over a relay, the silence after which the peer counts as lost (10s if
  /// unset). Locally, how long the executor may stay stopped (no limit if
  /// unset).
  std::optional<Duration> HeartbeatTimeout;
  /// Makes the session's TaskDispatcher. By default a task runs on the thread
  /// that dispatches it, and may block: another thread then takes over reading.
  std::function<std::unique_ptr<llvm::orc::TaskDispatcher>()> MakeDispatcher;
  /// Tells a debugger about the code of an LLJIT. Once its first object has
  /// been linked, prints the executor's pid and waits until a debugger has
  /// attached. The wait doesn't count against Timeout.
  bool WaitForDebugger = false;
  /// Has the executor list an LLJIT's functions in /tmp/perf-<pid>.map, for
  /// perf.
  bool PerfMap = false;
  /// An exception that leaves a called function, or a constructor that
  /// initialize() runs, fails that call with Threw. Otherwise it ends the
  /// executor, as it would a program.
  bool CatchExceptions = false;
};

/// What confined code may do, beside reading the system's libraries and using
/// the standard streams, memory, clocks, randomness and threads.
/// docs/sandbox.md has the promise.
struct SandboxPolicy {
  /// Files or trees on the executor's machine, which must exist. A relative
  /// path starts from its directory. Writing includes reading.
  std::vector<std::string> AllowRead = {}, AllowWrite = {};
  /// TCP and UDP.
  bool AllowNetwork = false;
  /// fork and exec. The children are confined too.
  bool AllowProcesses = false;
  /// More system calls by name, with any arguments.
  std::vector<std::string> AllowSyscalls = {};
};

/// The executor's process, on whichever machine it runs.
struct ProcessOptions {
  /// If empty, the executor is searched for; see launch().
  std::string ExecutorPath;
  /// Passed after `filedescs=IN,OUT`.
  std::vector<std::string> ExecutorArgs;
  /// Changes to the inherited environment. No value removes the variable.
  std::map<std::string, std::optional<std::string>> Environment;
  /// If empty, the working directory is inherited.
  std::string Directory;
  /// CPU time after which the executor gets SIGXCPU.
  std::optional<Duration> CPULimit;
  /// Bytes of data memory, as `ulimit -d`.
  std::optional<uint64_t> MemoryLimit;
  /// The CPUs that it may run on. If empty, they are inherited.
  std::vector<unsigned> CPUs;
  /// Added to the inherited niceness, as `nice -n`.
  int Nice = 0;
  /// Room in every thread for libraries that are opened later and need static
  /// thread-local storage, beyond the kilobyte or so that glibc spares. It
  /// comes out of each thread's stack. For Outboard's executor, under its own
  /// name, zero means 256 KiB. An LLJIT's own variables need none of it, but
  /// its libraries' do.
  uint64_t StaticTLSBytes = 0;

  /// Asks for huge pages for malloc's large blocks and for RemoteBuffers, which
  /// makes checkpoints of them cheap. It takes a kernel whose transparent huge
  /// pages are on.
  bool HugePages = false;

  /// Confines the code, or fails the launch. Nothing of the environment is then
  /// inherited, and MemoryLimit covers every kind of memory.
  std::optional<SandboxPolicy> Sandbox = std::nullopt;
};

enum class TransportKind {
  Auto, ///< SharedMemory if the executor offers it, and otherwise Pipe.
  SharedMemory,
  Socket,
  Pipe,
};

enum class Compression {
  Auto, ///< Use zstd if both sides have it, and skip data that won't shrink.
  Zstd, ///< Try every block, and fail if either side lacks zstd.
  None,
};

struct LaunchOptions : SessionOptions, ProcessOptions {
  /// The channel to a local executor.
  TransportKind Transport = TransportKind::Auto;

  /// The host's descriptors that become the executor's standard streams. They
  /// stay the host's, and may be closed once launch() or start() returns.
  int StdinFD = 0;
  int StdoutFD = 1;
  int StderrFD = 2;
  /// If set, gets that stream's bytes in place of the descriptor. Called on a
  /// thread of the session's, with all output before the Outcome; must not wait
  /// for the session.
  std::function<void(llvm::StringRef)> OnStdout;
  std::function<void(llvm::StringRef)> OnStderr;

  /// Runs the executor as part of the host's job, as a shell would: in its
  /// process group, with its open descriptors and the calling thread's signal
  /// mask. By default it gets none of these, so Ctrl-C leaves it alone.
  bool Foreground = false;

  /// \name Far executors
  /// Set at most one of Connect, Via and Slurm.
  /// @{

  /// HOST:PORT of an `executor --listen` server.
  std::string Connect;
  /// That server's key; by default $XDG_CONFIG_HOME/outboard/key.
  std::string KeyFile;
  /// A command that carries standard streams, such as {"ssh", "node7"}.
  std::vector<std::string> Via;
  /// Options for srun. If set, even to none, the executor is a Slurm job.
  std::optional<std::vector<std::string>> Slurm;
  Compression Compress = Compression::Auto;
  /// @}

  /// Standard error goes where standard output does, in the order written. To
  /// keep that order, stdout isn't buffered. A branch inherits it.
  bool MergeOutput = false;

  /// With Via: copies the executor to the far machine's cache directory, unless
  /// it is there already. ExecutorPath is then a file here. If that is for
  /// another architecture, the one with a suffix such as "-aarch64" is taken.
  bool Deploy = false;
};

struct CheckpointOptions {
  /// Go ahead although the code has other threads. They won't be there after a
  /// restore, and whatever they had locked stays locked.
  bool AllowThreads = false;
  Deadline Until = Deadline::never();
};

struct RestoreOptions {
  Deadline Until = Deadline::never();
};

struct BranchOptions {
  /// For making it.
  Deadline Until = Deadline::never();

  /// Wall time that it may run.
  std::optional<Duration> Timeout = std::nullopt;
  /// It has the session's limits afresh, unless these are lower.
  std::optional<Duration> CPULimit = std::nullopt;
  std::optional<uint64_t> MemoryLimit = std::nullopt;

  /// As in LaunchOptions. By default its output goes where the session's does.
  std::function<void(llvm::StringRef)> OnStdout = nullptr;
  std::function<void(llvm::StringRef)> OnStderr = nullptr;
};

} // namespace outboard

#endif // OUTBOARD_OPTIONS_H
