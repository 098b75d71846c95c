//===- Debugging.cpp - What gdb and perf need from the process ------------===//

#include "Executor/JIT/Debugging.h"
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

/// An object file, on the debugger's list for as long as this exists.
class Debugging::ListedObject {
public:
  explicit ListedObject(std::string NewBytes) : Bytes(std::move(NewBytes)) {
    std::lock_guard Lock(ListMutex);
    jit_code_entry *&First = __jit_debug_descriptor.first_entry;
    Entry = {First, nullptr, Bytes.data(), Bytes.size()};
    if (First)
      First->prev_entry = &Entry;
    First = &Entry;
    announce(JIT_REGISTER_FN);
  }
  ListedObject(const ListedObject &) = delete;

  ~ListedObject() {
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

Debugging::Debugging(const ControllerPeer &Controller)
    : Controller(Controller) {}
Debugging::~Debugging() = default;

void Debugging::addObject(uint64_t Key, StringRef Bytes) {
  std::lock_guard Lock(Mutex);
  Objects[Key] = std::make_unique<ListedObject>(Bytes.str());
}

void Debugging::removeObject(uint64_t Key) {
  std::lock_guard Lock(Mutex);
  Objects.erase(Key);
}

/// Under Yama only an ancestor may attach, unless the process says otherwise.
void Debugging::allowDebugger() {
  AllowsDebugger = true;
  ::prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
}

void Debugging::revived() {
  if (AllowsDebugger)
    allowDebugger();
  // A profile without names is no reason to lose the restore.
  if (std::exchange(HasPerfMap, false))
    consumeError(appendToPerfMap(std::exchange(PerfLines, {})));
}

Error Debugging::awaitDebugger() {
  // The kernel tells a process nothing when a tracer attaches.
  while (!Controller.hasEnded()) {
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
Error Debugging::appendToPerfMap(StringRef Lines) {
  std::lock_guard Lock(Mutex);
  std::string Path = "/tmp/perf-" + std::to_string(::getpid()) + ".map";
  int Flags = O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW;
  // What is there already is an earlier process's, or a stranger's.
  if (!HasPerfMap) {
    ::unlink(Path.c_str());
    Flags |= O_CREAT | O_EXCL;
  }
  Descriptor File(::open(Path.c_str(), Flags, 0600));
  if (!File)
    return systemError("cannot write " + Path);
  HasPerfMap = true;
  PerfLines += Lines;
  return writeAll(File.get(), Lines, "cannot write " + Path);
}

} // namespace outboard
