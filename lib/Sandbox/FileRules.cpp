//===- FileRules.cpp - The files that code may use ------------------------===//

#include "Sandbox/FileRules.h"
#include "Protocol/Environment.h"
#include "Support/Error.h"

#include "llvm/ADT/StringExtras.h"

#include <climits>
#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

using namespace llvm;

namespace outboard::sandbox {

static constexpr uint64_t Reading = LANDLOCK_ACCESS_FS_READ_FILE |
                                    LANDLOCK_ACCESS_FS_READ_DIR |
                                    LANDLOCK_ACCESS_FS_EXECUTE;
static constexpr uint64_t AllOfABI2 = (LANDLOCK_ACCESS_FS_REFER << 1) - 1;
static constexpr uint64_t Writing =
    AllOfABI2 & ~(LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK |
                  LANDLOCK_ACCESS_FS_MAKE_SOCK);
static constexpr uint64_t OfAFile = LANDLOCK_ACCESS_FS_READ_FILE |
                                    LANDLOCK_ACCESS_FS_WRITE_FILE |
                                    LANDLOCK_ACCESS_FS_EXECUTE;

static constexpr char SystemFiles[] =
    "/proc/self/exe /usr/lib /usr/lib64 /usr/local/lib /lib /lib64 "
    "/etc/ld.so.cache /etc/localtime /usr/share/zoneinfo /etc/locale.alias "
    "/usr/share/locale /dev/zero /dev/random /dev/urandom "
    "/sys/devices/system/cpu /proc/cpuinfo";
static constexpr char NetworkFiles[] =
    "/etc/hosts /etc/host.conf /etc/resolv.conf /etc/nsswitch.conf "
    "/etc/gai.conf /etc/services /etc/protocols /etc/ssl/certs "
    "/usr/share/ca-certificates";
static constexpr char ProgramFiles[] =
    "/usr/bin /usr/libexec /usr/local/bin /bin";

std::string linkTo(const Descriptor &File) {
  return "/proc/self/fd/" + std::to_string(File.get());
}

std::string pathOf(const Descriptor &File) {
  char Path[PATH_MAX];
  ssize_t Size = ::readlink(linkTo(File).c_str(), Path, sizeof(Path));
  return std::string(Path, std::max<ssize_t>(Size, 0));
}

static Descriptor openPath(const std::string &Path) {
  return Descriptor(::open(Path.c_str(), O_PATH | O_CLOEXEC));
}

static mode_t typeOf(int FD) {
  struct stat Status = {};
  ::fstat(FD, &Status);
  return Status.st_mode & S_IFMT;
}

static bool covers(ArrayRef<std::string> Trees, StringRef Path) {
  return any_of(Trees, [&](StringRef Tree) {
    StringRef Rest = Path;
    return !Tree.empty() && Rest.consume_front(Tree) &&
           (Rest.empty() || Rest.front() == '/' || Tree == "/");
  });
}

bool FileRules::mayRead(StringRef Path) const { return covers(Readable, Path); }
bool FileRules::mayWrite(StringRef Path) const {
  return covers(Writable, Path);
}

bool FileRules::isUnderCeiling(StringRef Path, bool IsWritable) const {
  return !Imposed.Policy || covers(Imposed.Policy->AllowWrite, Path) ||
         (!IsWritable && covers(Imposed.Policy->AllowRead, Path));
}

Error FileRules::add(const Descriptor &File, const std::string &Path,
                     uint64_t Rights) {
  if (covers(Path, Imposed.KeyFile))
    return makeError("'" + Path +
                     "' holds the server's key, which no session may reach");
  landlock_path_beneath_attr Rule{
      Rights & (typeOf(File.get()) == S_IFDIR ? Handled : OfAFile), File.get()};
  // It has no say over what is on no mount, such as a pipe.
  if (::syscall(SYS_landlock_add_rule, Ruleset.get(),
                LANDLOCK_RULE_PATH_BENEATH, &Rule, 0) != 0 &&
      errno != EBADFD)
    return systemError("Landlock refuses a rule for '" + Path + "'");
  if (Rights & LANDLOCK_ACCESS_FS_EXECUTE)
    Readable.push_back(Path);
  return Error::success();
}

Error FileRules::addSystemFiles(const SandboxPolicy &Policy) {
  for (StringRef List : {SystemFiles, Policy.AllowNetwork ? NetworkFiles : "",
                         Policy.AllowProcesses ? ProgramFiles : ""})
    for (StringRef Name : split(List, ' '))
      if (Descriptor File = openPath(Name.str())) {
        if (Error Err = add(File, pathOf(File), Reading))
          return Err;
        Pinned.push_back(std::move(File));
      }
  Descriptor Null = openPath("/dev/null");
  return Null ? add(Null, "/dev/null", OfAFile) : Error::success();
}

/// The user didn't ask for these, so the loader is left to report one that is
/// missing or above the ceiling.
Error FileRules::addLibraries(StringRef Paths) {
  for (StringRef Name : split(Paths, '\n'))
    if (Descriptor File = openPath(Name.str());
        File && typeOf(File.get()) == S_IFREG)
      if (std::string Path = pathOf(File); isUnderCeiling(Path, false))
        if (Error Err =
                add(Pinned.emplace_back(std::move(File)), Path, Reading))
          return Err;
  return Error::success();
}

/// So that /dev/stdout and its kin can be opened as the streams were.
Error FileRules::addStandardStreams() {
  for (int FD : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    int Type = 0, Mode = ::fcntl(FD, F_GETFL) & (O_ACCMODE | O_PATH);
    socklen_t Size = sizeof(Type);
    if (::getsockopt(FD, SOL_SOCKET, SO_TYPE, &Type, &Size) == 0 &&
        Type != SOCK_STREAM && Type != SOCK_SEQPACKET)
      return makeError("descriptor " + Twine(FD) +
                       " is a datagram socket, which can send to any address");
    if (Mode > O_RDWR || !is_contained({S_IFREG, S_IFCHR}, int(typeOf(FD))))
      continue;
    Descriptor File(::fcntl(FD, F_DUPFD_CLOEXEC, 3));
    if (Error Err =
            add(File, pathOf(File),
                (Mode == O_WRONLY ? 0 : LANDLOCK_ACCESS_FS_READ_FILE) |
                    (Mode == O_RDONLY ? 0 : LANDLOCK_ACCESS_FS_WRITE_FILE)))
      return Err;
  }
  return Error::success();
}

Error FileRules::addAllowed(const std::string &Name, bool IsWritable) {
  std::string What = (IsWritable ? "writing '" : "reading '") + Name + "'";
  Descriptor File = openPath(Name);
  int Errno = errno;
  // What is checked is the file that was opened, whatever links change.
  std::string Path = File ? pathOf(File) : Name;
  if (!isUnderCeiling(Path, IsWritable))
    return makeError("the server's policy doesn't allow " + What);
  if (!File)
    return systemError("cannot allow " + What, Errno);
  if (IsWritable)
    Writable.push_back(Path);
  return add(Pinned.emplace_back(std::move(File)), Path,
             IsWritable ? Writing : Reading);
}

/// None, if there is no Landlock. ABI 1 lets no file move from one directory to
/// another.
static uint64_t rightsToHandle() {
  long ABI = ::syscall(SYS_landlock_create_ruleset, nullptr, 0,
                       LANDLOCK_CREATE_RULESET_VERSION);
  return ABI < 1    ? 0
         : ABI == 1 ? AllOfABI2 & ~LANDLOCK_ACCESS_FS_REFER
                    : AllOfABI2;
}

Expected<FileRules> FileRules::create(const Confinement &Wanted) {
  FileRules New;
  New.Handled = rightsToHandle();
  if (!New.Handled)
    return systemError(
        "it needs Landlock, which this kernel lacks or has turned off");
  New.Imposed = Wanted.Imposed;
  if (Error Err =
          Descriptor::adopt(::syscall(SYS_landlock_create_ruleset, &New.Handled,
                                      sizeof(New.Handled), 0),
                            "cannot make a Landlock ruleset")
              .moveInto(New.Ruleset))
    return Err;

  if (Error Err = New.addSystemFiles(Wanted.Policy))
    return Err;
  if (Error Err = New.addStandardStreams())
    return Err;
  for (const auto &[Name, Value] : Wanted.Environment)
    if (Name == handoff::Libraries)
      if (Error Err = New.addLibraries(Value))
        return Err;
  for (bool IsWritable : {false, true})
    for (const std::string &Path :
         IsWritable ? Wanted.Policy.AllowWrite : Wanted.Policy.AllowRead)
      if (Error Err = New.addAllowed(Path, IsWritable))
        return Err;
  return New;
}

Error FileRules::enforce() {
  if (::syscall(SYS_landlock_restrict_self, Ruleset.get(), 0) != 0)
    return systemError("cannot enter the Landlock ruleset");
  Ruleset.reset();
  Pinned.clear();
  return Error::success();
}

int FileRules::enterSubdomain() {
  // A layer must handle some right, and forbids moves unless it grants them.
  uint64_t Rights = rightsToHandle() &
                    (LANDLOCK_ACCESS_FS_MAKE_BLOCK | LANDLOCK_ACCESS_FS_REFER);
  Descriptor Root = openPath("/");
  Descriptor Layer(
      ::syscall(SYS_landlock_create_ruleset, &Rights, sizeof(Rights), 0));
  landlock_path_beneath_attr Everywhere{Rights, Root.get()};
  return Layer &&
                 ::syscall(SYS_landlock_add_rule, Layer.get(),
                           LANDLOCK_RULE_PATH_BENEATH, &Everywhere, 0) == 0 &&
                 ::syscall(SYS_landlock_restrict_self, Layer.get(), 0) == 0
             ? 0
             : errno;
}

} // namespace outboard::sandbox
