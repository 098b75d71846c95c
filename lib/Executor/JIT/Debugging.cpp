//===- Debugging.cpp - What gdb and perf need from the process ------------===//

#include "Executor/Server/ExecutorSession.h"
#include "Protocol/Services.h"
#include "Support/Error.h"
#include "System/Descriptor.h"

#include "llvm/ExecutionEngine/Orc/TargetProcess/JITLoaderGDB.h"
#include "llvm/Support/MemoryBuffer.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <thread>
#include <unistd.h>

using namespace llvm;

// A debugger keeps a breakpoint on the function, and then reads the list.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" jit_descriptor __jit_debug_descriptor;
extern "C" void __jit_debug_register_code();

namespace outboard {

namespace {
/// An object file, on the debugger's list for as long as this exists.
class DebugObject {
public:
  explicit DebugObject(std::string NewBytes) : Bytes(std::move(NewBytes)) {
    std::lock_guard Lock(ListMutex);
    jit_code_entry *&First = __jit_debug_descriptor.first_entry;
    Entry = {First, nullptr, Bytes.data(), Bytes.size()};
    if (First)
      First->prev_entry = &Entry;
    First = &Entry;
    announce(JIT_REGISTER_FN);
  }
  DebugObject(const DebugObject &) = delete;

  ~DebugObject() {
    std::lock_guard Lock(ListMutex);
    (Entry.prev_entry ? Entry.prev_entry->next_entry
                      : __jit_debug_descriptor.first_entry) = Entry.next_entry;
    if (Entry.next_entry)
      Entry.next_entry->prev_entry = Entry.prev_entry;
    announce(JIT_UNREGISTER_FN);
  }

private:
  void announce(jit_actions_t Action) {
    __jit_debug_descriptor.relevant_entry = &Entry;
    __jit_debug_descriptor.action_flag = Action;
    __jit_debug_register_code();
  }

  static inline std::mutex ListMutex;
  std::string Bytes;
  jit_code_entry Entry;
};

struct DebugObjects {
  std::mutex Mutex;
  std::map<uint64_t, DebugObject> ByKey;
};

struct PerfMap {
  std::mutex Mutex;
  bool IsBegun = false;
};
} // namespace

static void addDebugObject(uint64_t Key, StringRef Bytes) {
  auto &Objects = ExecutorSession::current().state<DebugObjects>();
  std::lock_guard Lock(Objects.Mutex);
  Objects.ByKey.try_emplace(Key, Bytes.str());
}

static void removeDebugObject(uint64_t Key) {
  auto &Objects = ExecutorSession::current().state<DebugObjects>();
  std::lock_guard Lock(Objects.Mutex);
  Objects.ByKey.erase(Key);
}

/// Under Yama only an ancestor may attach, unless the process says otherwise.
static void allowDebugger() { ::prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); }

static Error awaitDebugger() {
  // The kernel tells a process nothing when a tracer attaches.
  while (!ExecutorSession::current().hasEnded()) {
    auto Status = MemoryBuffer::getFileAsStream("/proc/self/status");
    if (!Status)
      return systemError("cannot tell whether a debugger has attached: "
                         "/proc/self/status",
                         Status.getError().value());
    if (!(*Status)->getBuffer().contains("\nTracerPid:\t0\n"))
      break;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return Error::success();
}

/// The file is closed in between, so that a program doesn't find it open.
static Error appendToPerfMap(StringRef Lines) {
  auto &Map = ExecutorSession::current().state<PerfMap>();
  std::lock_guard Lock(Map.Mutex);
  std::string Path = "/tmp/perf-" + std::to_string(::getpid()) + ".map";
  int Flags = O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW;
  // What is there already is an earlier process's, or a stranger's.
  if (!Map.IsBegun) {
    ::unlink(Path.c_str());
    Flags |= O_CREAT | O_EXCL;
  }
  Descriptor File(::open(Path.c_str(), Flags, 0600));
  if (!File)
    return systemError("cannot write " + Path);
  Map.IsBegun = true;
  while (!Lines.empty()) {
    ssize_t Written = ::write(File.get(), Lines.data(), Lines.size());
    if (Written < 0 && errno != EINTR)
      return systemError("cannot write " + Path);
    Lines = Lines.drop_front(std::max<ssize_t>(Written, 0));
  }
  return Error::success();
}

void publishDebugging(ExecutorSession &S) {
  using namespace service;
  S.publish<AddDebugObjectSignature, addDebugObject>(AddDebugObject);
  S.publish<RemoveDebugObjectSignature, removeDebugObject>(RemoveDebugObject);
  S.publish<void(), allowDebugger>(AllowDebugger);
  S.publish<AwaitDebuggerSignature, awaitDebugger>(AwaitDebugger);
  S.publish<AppendToPerfMapSignature, appendToPerfMap>(AppendToPerfMap);
}

} // namespace outboard
