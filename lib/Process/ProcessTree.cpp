//===- ProcessTree.cpp - Finding a process's descendants ------------------===//

#include "Process/ProcessTree.h"
#include "System/Descriptor.h"

#include "llvm/ADT/StringExtras.h"

#include <csignal>
#include <dirent.h>
#include <fcntl.h>
#include <map>
#include <unistd.h>

using namespace llvm;

namespace outboard {

static std::string readProcFile(const Twine &Name) {
  Descriptor File(
      ::open(("/proc/" + Name).str().c_str(), O_RDONLY | O_CLOEXEC));
  std::string Text;
  char Buffer[4096];
  for (ssize_t Size;
       File && (Size = ::read(File.get(), Buffer, sizeof(Buffer))) > 0;)
    Text.append(Buffer, Size);
  return Text;
}

static std::vector<pid_t> numbersIn(const std::string &Directory) {
  std::vector<pid_t> Numbers;
  std::unique_ptr<DIR, int (*)(DIR *)> List(::opendir(Directory.c_str()),
                                            ::closedir);
  while (const dirent *Entry = List ? ::readdir(List.get()) : nullptr)
    if (pid_t Number = 0; !StringRef(Entry->d_name).getAsInteger(10, Number))
      Numbers.push_back(Number);
  return Numbers;
}

ProcessStatus::ProcessStatus(pid_t Thread)
    : Text(readProcFile(Twine(Thread) + "/status")) {}

uint64_t ProcessStatus::operator[](StringRef Field) const {
  uint64_t Number = 0;
  StringRef(Text)
      .split(("\n" + Field + ":").str())
      .second.ltrim()
      .consumeInteger(10, Number);
  return Number;
}

namespace {
/// "PID (NAME) STATE PARENT ...", where NAME may hold anything.
struct StatLine {
  enum Field { Parent = 1, Flags = 6 };

  explicit StatLine(const Twine &Directory)
      : Text(readProcFile(Directory + "/stat")) {}
  StringRef name() const {
    return StringRef(Text).rsplit(") ").first.split(" (").second;
  }
  std::optional<uint32_t> operator[](Field Which) const {
    SmallVector<StringRef, 8> Fields;
    StringRef(Text).rsplit(") ").second.split(Fields, ' ', Which + 1);
    uint32_t Number = 0;
    if (Fields.size() <= Which || Fields[Which].getAsInteger(10, Number))
      return std::nullopt;
    return Number;
  }

  std::string Text;
};
} // namespace

pid_t processOf(pid_t Thread) {
  return Thread > 0 ? pid_t(ProcessStatus(Thread)["Tgid"]) : 0;
}

std::optional<pid_t> parentOf(pid_t Pid) {
  return StatLine(Twine(Pid))[StatLine::Parent];
}

bool isDescendant(pid_t Pid) {
  std::optional<pid_t> Above = parentOf(Pid);
  while (Above && Above != ::getpid())
    Above = parentOf(*Above);
  return Above.has_value();
}

std::vector<pid_t> threadsOf(pid_t Pid) {
  return numbersIn("/proc/" + std::to_string(Pid) + "/task");
}

std::vector<std::string> describeThreads(pid_t Pid, pid_t Except) {
  // pthread_join() returns while the kernel still lists the thread.
  constexpr uint32_t IsExiting = 4;
  std::vector<std::string> Threads;
  for (pid_t Thread : threadsOf(Pid))
    if (StatLine Stat(Twine(Pid) + "/task/" + Twine(Thread));
        Thread != Except &&
        !(Stat[StatLine::Flags].value_or(IsExiting) & IsExiting))
      Threads.push_back(
          ("'" + Stat.name() + "' (" + Twine(Thread) + ")").str());
  return Threads;
}

std::vector<pid_t> descendantsOf(pid_t Root) {
  std::vector<pid_t> Found = {Root};
  for (size_t Next = 0; Next != Found.size(); ++Next)
    for (pid_t Thread : threadsOf(Found[Next])) {
      std::string List = readProcFile(Twine(Found[Next]) + "/task/" +
                                      Twine(Thread) + "/children");
      for (StringRef Word : split(List, ' '))
        if (pid_t Child = 0; !Word.getAsInteger(10, Child))
          Found.push_back(Child);
    }
  return {Found.begin() + 1, Found.end()};
}

static std::multimap<pid_t, pid_t> childrenByParent() {
  std::multimap<pid_t, pid_t> Children;
  for (pid_t Pid : numbersIn("/proc"))
    if (std::optional<pid_t> Parent = parentOf(Pid))
      Children.emplace(*Parent, Pid);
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
