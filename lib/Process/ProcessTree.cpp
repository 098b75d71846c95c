//===- ProcessTree.cpp - Finding a process's descendants ------------------===//

#include "Process/ProcessTree.h"
#include "System/Descriptor.h"

#include "llvm/ADT/StringRef.h"

#include <csignal>
#include <dirent.h>
#include <fcntl.h>
#include <map>
#include <unistd.h>

using namespace llvm;

namespace outboard {

static std::optional<pid_t> parentOf(pid_t Pid) {
  std::string Path = "/proc/" + std::to_string(Pid) + "/stat";
  Descriptor File(::open(Path.c_str(), O_RDONLY | O_CLOEXEC));
  char Buffer[256];
  ssize_t Size = File ? ::read(File.get(), Buffer, sizeof(Buffer)) : 0;
  // "PID (NAME) STATE PARENT ...", where NAME may hold anything.
  StringRef Fields = StringRef(Buffer, std::max<ssize_t>(Size, 0))
                         .rsplit(')')
                         .second.substr(3);
  pid_t Parent = 0;
  if (Fields.consumeInteger(10, Parent))
    return std::nullopt;
  return Parent;
}

// Not every kernel has /proc/PID/task/TID/children, so read every process.
static std::multimap<pid_t, pid_t> childrenByParent() {
  std::multimap<pid_t, pid_t> Children;
  std::unique_ptr<DIR, int (*)(DIR *)> Proc(::opendir("/proc"), ::closedir);
  while (const dirent *Entry = Proc ? ::readdir(Proc.get()) : nullptr) {
    pid_t Pid = 0;
    if (!StringRef(Entry->d_name).getAsInteger(10, Pid))
      if (std::optional<pid_t> Parent = parentOf(Pid))
        Children.emplace(*Parent, Pid);
  }
  return Children;
}

void signalDescendants(pid_t Root, int Signal) {
  std::multimap<pid_t, pid_t> Children = childrenByParent();
  std::vector<pid_t> Parents = {Root};
  while (!Parents.empty()) {
    pid_t Parent = Parents.back();
    Parents.pop_back();
    while (auto Child = Children.extract(Parent)) {
      ::kill(Child.mapped(), Signal);
      Parents.push_back(Child.mapped());
    }
  }
}

} // namespace outboard
