//===- MemoryMeter.cpp - All of a process's memory ------------------------===//

#include "Sandbox/MemoryMeter.h"
#include "Process/ProcessTree.h"
#include "Sandbox/FileRules.h"
#include "Support/Units.h"
#include "System/Time.h"

#include <csignal>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace llvm;

namespace outboard::sandbox {

/// For the executor, the libraries and the stack, so that a program which only
/// uses malloc sees that fail first.
static constexpr uint64_t Headroom = 16 << 20;
static constexpr size_t MaxFiles = 1024;
/// About the fastest that a thread gets new pages.
static constexpr uint64_t BytesPerMillisecond = 8 << 20;

void MemoryMeter::mapShared(const Syscall &Call) {
  uint64_t Size = alignTo(Call[1], ::getpagesize());
  if (Size > Limit - SharedBytes)
    return Call.finish(ENOMEM);
  if (Call.allow())
    SharedBytes += Size;
}

void MemoryMeter::createFile(const Syscall &Call) {
  if (Files.size() == MaxFiles)
    weighFiles();
  if (Files.size() == MaxFiles || (Call[1] & MFD_HUGETLB))
    return Call.finish(ENOMEM);
  Descriptor Created(
      ::memfd_create("confined", Call.intAt(1) | MFD_ALLOW_SEALING));
  if (!Created)
    return Call.finish(errno);
  // A lease counts only those that have been opened by a path.
  auto Reopen = [&] {
    return Descriptor(::open(linkTo(Created).c_str(), O_RDWR));
  };
  Descriptor Own = Reopen(), Theirs = Reopen();
  if (!Own || !Theirs)
    return Call.finish(ENFILE);
  Files.push_back(std::move(Own));
  Call.give(Theirs, Call[1] & MFD_CLOEXEC);
}

uint64_t MemoryMeter::weighFiles() {
  uint64_t Bytes = 0;
  std::erase_if(Files, [&](const Descriptor &File) {
    // A lease is granted once nobody else has it open or mapped. An O_PATH
    // descriptor could open it again, so it is left useless.
    if (::fcntl(File.get(), F_SETLEASE, F_WRLCK) == 0) {
      if (::fcntl(File.get(), F_ADD_SEALS, F_SEAL_GROW) == 0 &&
          ::ftruncate(File.get(), 0) == 0)
        return true;
      ::fcntl(File.get(), F_SETLEASE, F_UNLCK);
    }
    struct stat Status = {};
    ::fstat(File.get(), &Status);
    Bytes += uint64_t(Status.st_blocks) * 512;
    return false;
  });
  return Bytes;
}

/// Its own memory, and how much shared memory it has in use.
static std::pair<uint64_t, uint64_t> weigh(pid_t Process) {
  // A main thread that has ended has no figures.
  for (pid_t Thread : threadsOf(Process))
    if (ProcessStatus Status(Thread); Status["VmRSS"])
      return {1024 * (Status["RssAnon"] + Status["RssFile"] + Status["VmSwap"] +
                      Status["VmPTE"] + Status["HugetlbPages"]),
              1024 * Status["RssShmem"]};
  return {};
}

void MemoryMeter::check(KeptFamily &Family) {
  uint64_t Unmapped = SharedBytes + weighFiles();
  uint64_t Most = SaturatingAdd(Limit, Headroom), LeastRoom = Most;
  for (pid_t Process : descendantsOf(::getpid())) {
    auto [Own, Shared] = weigh(Process);
    // A checkpoint mustn't pay for what came after it.
    uint64_t Used =
        Own + (Family.isParked(Process) ? Shared : std::max(Shared, Unmapped));
    LeastRoom = std::min(LeastRoom, Most - std::min(Most, Used));
    if (Used <= Most)
      continue;
    if (KeptProcess *Member = Family.memberWithPid(Process))
      Member->condemn(
          {ProcessEvent::Signaled, SIGKILL,
           "it used more than its memory limit of " + formatSize(Limit)});
    ::kill(Process, SIGKILL);
  }
  Due = std::clamp<uint64_t>(LeastRoom / BytesPerMillisecond, 5, 250) * 1ms;
}

} // namespace outboard::sandbox
