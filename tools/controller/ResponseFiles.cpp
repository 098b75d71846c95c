//===- ResponseFiles.cpp - Arguments that come from files -----------------===//

#include "ResponseFiles.h"
#include "Support/Arguments.h"
#include "Support/Error.h"
#include "Support/Units.h"
#include "System/Descriptor.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/VirtualFileSystem.h"

#include <fcntl.h>
#include <unistd.h>

using namespace llvm;

namespace outboard {

// Of all the files together. One may have no end, or name another twice, which
// names another twice.
static constexpr size_t MaxBytes = 64 << 20, MaxFiles = 2000,
                        MaxWords = 2000000;

namespace {
class BoundedFileSystem final : public vfs::ProxyFileSystem {
public:
  BoundedFileSystem() : ProxyFileSystem(vfs::getRealFileSystem()) {}

  ErrorOr<std::unique_ptr<vfs::File>>
  openFileForRead(const Twine &Path) override {
    if (++FileCount > MaxFiles)
      return refuse(Path, "more than " + Twine(MaxFiles) +
                              " response files are read");
    Expected<Descriptor> File = Descriptor::adopt(
        ::open(Path.str().c_str(), O_RDONLY | O_CLOEXEC), Path);
    if (!File)
      return errorToErrorCode(File.takeError());
    std::string Text;
    for (char Buffer[1 << 16];;) {
      ssize_t Size = sys::RetryAfterSignal(-1, ::read, File->get(), +Buffer,
                                           sizeof(Buffer));
      if (Size < 0)
        return errnoAsErrorCode();
      if (Size == 0)
        break;
      ByteCount += Size;
      if (ByteCount > MaxBytes)
        return refuse(Path, "response files may hold " + formatSize(MaxBytes) +
                                " in all");
      Text.append(Buffer, Size);
    }
    for (size_t I = 0; I != Text.size(); ++I)
      WordCount += !isSpace(Text[I]) && (I == 0 || isSpace(Text[I - 1]));
    if (WordCount > MaxWords)
      return refuse(Path, "response files may hold " + Twine(MaxWords) +
                              " words in all");
    std::string Name = "/" + utostr(FileCount);
    Copies.addFile(Name, 0, MemoryBuffer::getMemBufferCopy(Text));
    return Copies.openFileForRead(Name);
  }

  std::string Refusal;

private:
  std::error_code refuse(const Twine &Path, const Twine &Why) {
    Refusal =
        ("cannot read the response file '" + Path + "': too much input; " + Why)
            .str();
    return make_error_code(std::errc::file_too_large);
  }

  vfs::InMemoryFileSystem Copies;
  size_t FileCount = 0, ByteCount = 0, WordCount = 0;
};
} // namespace

Error expandResponseFiles(BumpPtrAllocator &Memory,
                          SmallVectorImpl<const char *> &Words) {
  if (none_of(Words, [](StringRef Word) { return Word.starts_with("@"); }))
    return Error::success();
  auto Tokenize = [](StringRef Text, StringSaver &Saver,
                     SmallVectorImpl<const char *> &Out, bool) {
    // As for gcc, the end of the file closes a quote.
    std::vector<std::string> Split;
    splitWords(Text, Split);
    for (const std::string &Word : Split)
      Out.push_back(Saver.save(Word).begin());
  };
  BoundedFileSystem Files;
  Error Err =
      cl::ExpansionContext(Memory, Tokenize, &Files).expandResponseFiles(Words);
  if (!Err || Files.Refusal.empty())
    return Err;
  consumeError(std::move(Err));
  return makeError(Files.Refusal);
}

} // namespace outboard
