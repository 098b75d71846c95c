//===- Attributes.cpp - Modes, times and sizes, by proxy ------------------===//

#include "Sandbox/Attributes.h"

#include <climits>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace llvm;

namespace outboard::sandbox {

/// As the caller would find it. With no \p PathAddress, that is \p Directory's
/// own file. Sets errno if it fails.
static Descriptor openFor(const Syscall &Call, int Directory,
                          uint64_t PathAddress, int Flags) {
  std::string Own = "/proc/" + std::to_string(Call.thread());
  std::string Path =
      Own +
      (Directory == AT_FDCWD ? "/cwd" : "/fd/" + std::to_string(Directory));
  if (PathAddress) {
    char Bytes[PATH_MAX];
    StringRef Read(Bytes, Call.read(PathAddress, Bytes, sizeof(Bytes)));
    StringRef Given = Read.split('\0').first;
    if (Given.empty() || Given.size() == Read.size())
      return errno = ENOENT, Descriptor();
    if (Given.consume_front("/proc/self/"))
      Path = Own + "/" + Given.str();
    else
      Path = Given.starts_with("/") ? Given.str() : Path + "/" + Given.str();
  }
  return Descriptor(::open(Path.c_str(), O_PATH | O_CLOEXEC | Flags));
}

int changeAttribute(const Syscall &Call, const FileRules &Files) {
  StringRef Name = Call.name();
  bool IsAt = Name.ends_with("at"), IsTimes = Name == "utimensat";
  uint64_t Flags = IsTimes ? Call[3] : Name == "fchownat" ? Call[4] : 0;
  int Links =
      Name == "lchown" || (Flags & AT_SYMLINK_NOFOLLOW) ? O_NOFOLLOW : 0;
  Descriptor File = IsAt ? openFor(Call, Call.intAt(0), Call[1], Links)
                    : Name.starts_with("f")
                        ? openFor(Call, Call.intAt(0), 0, Links)
                        : openFor(Call, AT_FDCWD, Call[0], Links);
  if (!File)
    return errno;
  if (!Files.mayWrite(pathOf(File)))
    return EACCES;

  std::string Link = linkTo(File);
  uint64_t Value = Call[IsAt ? 2 : 1];
  timespec Times[2];
  if (IsTimes && Value &&
      Call.read(Value, Times, sizeof(Times)) != sizeof(Times))
    return EFAULT;
  int Result =
      IsTimes ? ::utimensat(AT_FDCWD, Link.c_str(), Value ? Times : nullptr, 0)
      : Name.contains("chown")
          ? ::chown(Link.c_str(), Value, Call[IsAt ? 3 : 2])
      : Name == "truncate"
          ? ::truncate(Link.c_str(), off_t(Value))
          : ::chmod(Link.c_str(), Value & ~(S_ISUID | S_ISGID));
  return Result == 0 ? 0 : errno;
}

} // namespace outboard::sandbox
