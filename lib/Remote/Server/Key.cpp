//===- Key.cpp - The secret that a server and its controllers share -------===//

#include "Remote/Server/Key.h"
#include "Support/Error.h"
#include "System/Descriptor.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace llvm;

namespace outboard::relay {

static constexpr size_t MaxFileBytes = 64 << 10;

static Expected<std::string> orDefault(StringRef Path) {
  if (!Path.empty())
    return Path.str();
  // The specification says to treat an empty variable as an unset one.
  if (const char *Base = std::getenv("XDG_CONFIG_HOME"); Base && *Base)
    return std::string(Base) + "/outboard/key";
  SmallString<128> Home;
  if (!sys::path::home_directory(Home) || Home.empty())
    return makeError("there is no default key file, since neither "
                     "$XDG_CONFIG_HOME nor $HOME is set; use --key-file");
  return (Home + "/.config/outboard/key").str();
}

static Expected<std::string> readPrivateFile(const std::string &Path) {
  std::string What = "cannot read the key file '" + Path + "'";
  int FD = ::open(Path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY);
  if (FD < 0 && errno == ENOENT)
    return makeError("the key file '" + Path +
                     "' does not exist; copy the server's there, or name "
                     "another with --key-file");
  Expected<Descriptor> File = Descriptor::adopt(FD, What);
  if (!File)
    return File.takeError();
  struct stat Status = {};
  if (::fstat(File->get(), &Status) != 0)
    return systemError(What);
  if (S_ISDIR(Status.st_mode))
    return systemError(What, EISDIR);
  if (Status.st_mode & (S_IRWXG | S_IRWXO)) {
    char Mode[8];
    std::snprintf(Mode, sizeof(Mode), "%04o", Status.st_mode & ALLPERMS);
    return makeError("the key file '" + Path +
                     "' is open to other users: its "
                     "permissions are " +
                     Mode + "; run: chmod 600 " + Path);
  }

  std::string Text;
  for (char Buffer[512]; Text.size() <= MaxFileBytes;) {
    ssize_t Size =
        sys::RetryAfterSignal(-1, ::read, File->get(), +Buffer, sizeof(Buffer));
    if (Size < 0)
      return systemError(What);
    if (Size == 0)
      break;
    Text.append(Buffer, Size);
  }
  return Text;
}

Expected<Key> Key::read(StringRef Path) {
  Key Result;
  if (Error Err = orDefault(Path).moveInto(Result.Path))
    return Err;
  Expected<std::string> Text = readPrivateFile(Result.Path);
  if (!Text)
    return Text.takeError();

  StringRef Digits = *Text;
  Digits.consume_front("\xEF\xBB\xBF"); // Some editors' byte order mark.
  Digits = Digits.trim();
  // Never quote the file: it may be a key with one slip in it.
  auto Invalid = [&](const Twine &Why) {
    return makeError("the key file '" + Result.Path +
                     "' must hold 64 hexadecimal digits, but " + Why);
  };
  if (size_t At = Digits.find_if_not(isHexDigit); At != StringRef::npos)
    return Invalid("character " + Twine(At + 1) + " is something else");
  if (Digits.size() != 2 * Result.Bytes.size())
    return Invalid("it has " + Twine(Digits.size()));
  copy(fromHex(Digits), Result.Bytes.begin());
  return Result;
}

/// The file appears whole or not at all, and the first of two servers that
/// start at once wins. Gives whether this one did.
static Expected<bool> createKeyFile(const std::string &Path) {
  std::string What = "cannot create the key file '" + Path + "'";
  if (StringRef Parent = sys::path::parent_path(Path); !Parent.empty())
    if (std::error_code Code = sys::fs::create_directories(
            Parent, /*IgnoreExisting=*/true, sys::fs::owner_all))
      return systemError(What, Code.value());

  Key Fresh;
  if (::getentropy(Fresh.Bytes.data(), Fresh.Bytes.size()) != 0)
    return systemError(What);
  std::string Text = toHex(Fresh.Bytes, /*LowerCase=*/true) + "\n";

  std::string Draft = Path + ".XXXXXX";
  Expected<Descriptor> File =
      Descriptor::adopt(::mkostemp(Draft.data(), O_CLOEXEC), What);
  if (!File)
    return File.takeError();
  scope_exit RemoveDraft([&] { ::unlink(Draft.c_str()); });
  errno = ENOSPC; // What a short write means.
  if (::fchmod(File->get(), S_IRUSR | S_IWUSR) != 0 ||
      ::write(File->get(), Text.data(), Text.size()) != ssize_t(Text.size()) ||
      ::fsync(File->get()) != 0)
    return systemError(What);
  if (::link(Draft.c_str(), Path.c_str()) == 0)
    return true;
  if (errno == EEXIST)
    return false;
  return systemError(What);
}

Expected<Key> Key::readOrCreate(StringRef Given, bool &IsNew) {
  Expected<std::string> Path = orDefault(Given);
  if (!Path)
    return Path.takeError();
  IsNew = false;
  if (!sys::fs::exists(*Path))
    if (Error Err = createKeyFile(*Path).moveInto(IsNew))
      return Err;
  return read(*Path);
}

} // namespace outboard::relay
