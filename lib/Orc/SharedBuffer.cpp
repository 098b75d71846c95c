//===- SharedBuffer.cpp - Memory that several processes have mapped -------===//

#include "Orc/BufferMapping.h"
#include "Orc/ExecutorAccess.h"
#include "Protocol/Services.h"
#include "Support/Error.h"
#include "System/Descriptor.h"
#include "System/Mapping.h"
#include "System/SharedSegment.h"

#include "llvm/Support/FileSystem.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

/// A segment, or else a file.
struct SharedBuffer::Memory {
  Expected<ExecutorAddr> map(Resources &Contents, Resources::Addition New,
                             ExecutorAddrRange Place, bool IsWritable) const;

  size_t Size = 0;
  Access Allowed = Access::ReadWrite;
  SharedSegment Segment;

  Descriptor File;
  SmallString<128> Path;
  Mapping FileContents;
};

Expected<ExecutorAddr> SharedBuffer::Memory::map(Resources &Contents,
                                                 Resources::Addition New,
                                                 ExecutorAddrRange Place,
                                                 bool IsWritable) const {
  if (!File)
    return Contents.add<service::MapSegmentSignature, ExecutorAddr>(
        std::move(New), service::MapSegment, Place, IsWritable,
        Segment.name().ID, Segment.name().CreatedAt);
  // The second still leads to it once it has been renamed or removed.
  std::vector<std::string> Paths = {
      std::string(Path),
      ("/proc/" + Twine(::getpid()) + "/fd/" + Twine(File.get())).str()};
  New.What = ("the file " + Path).str();
  auto [Device, Inode] = File.identity();
  return Contents.add<service::MapFileSignature, ExecutorAddr>(
      std::move(New), service::MapFile, Place, IsWritable, Paths,
      uint64_t(Device), uint64_t(Inode));
}

static Error checkLocal(Session &TheSession) {
  if (TheSession.launched().monitor().isLocal())
    return Error::success();
  return makeError("a buffer can be shared only with an executor that was "
                   "launched on this machine, and not through a relay or a "
                   "transport of your own");
}

Expected<SharedBuffer> SharedBuffer::view(std::shared_ptr<const Memory> Here,
                                          RemoteExecutor &Remote,
                                          Access Allowed) {
  const std::shared_ptr<Session> &TheSession = ExecutorAccess::session(Remote);
  if (Error Err = checkLocal(*TheSession))
    return Err;
  if (Error Err = TheSession->launched().require(
          service::MapSegment, "SharedBuffer::attach() and mapFile()"))
    return Err;
  if (Allowed == Access::ReadWrite && Here->Allowed == Access::ReadOnly)
    return makeError("cannot attach " + Here->Path +
                     " for writing: it was mapped with Access::ReadOnly");
  if (!Here->File)
    TheSession->launched().share(Here->Segment.name().ID,
                                 Allowed == Access::ReadWrite);
  auto There =
      BufferMapping::create(TheSession, Here->Size, [&](auto New, auto Place) {
        return Here->map(TheSession->resources(), std::move(New), Place,
                         Allowed == Access::ReadWrite);
      });
  if (!There)
    return There.takeError();
  return SharedBuffer(std::move(Here), std::move(*There));
}

Expected<SharedBuffer> SharedBuffer::create(RemoteExecutor &Remote,
                                            size_t Size) {
  const std::shared_ptr<Session> &TheSession = ExecutorAccess::session(Remote);
  if (Error Err = checkLocal(*TheSession))
    return Err;
  auto Here = std::make_shared<Memory>();
  Here->Size = Size;
  if (Error Err =
          SharedSegment::create(BufferMapping::wholePages(*TheSession, Size))
              .moveInto(Here->Segment))
    return Err;
  if (TheSession->launched().offers(service::MapSegment))
    return view(std::move(Here), Remote, Access::ReadWrite);

  // An older executor tells the segment from another by its first word.
  auto &Mark = *static_cast<uint64_t *>(Here->Segment.base());
  Mark = Deadline::Clock::now().time_since_epoch().count();
  auto There = BufferMapping::create(TheSession, Size, [&](auto New, auto) {
    return TheSession->resources()
        .add<service::AttachBufferSignature, ExecutorAddr>(
            std::move(New), service::AttachBuffer,
            int32_t(Here->Segment.name().ID), Mark);
  });
  Mark = 0;
  if (!There)
    return There.takeError();
  return SharedBuffer(std::move(Here), std::move(*There));
}

Expected<SharedBuffer> SharedBuffer::mapFile(RemoteExecutor &Remote,
                                             StringRef Path, Access Allowed) {
  bool IsWritable = Allowed == Access::ReadWrite;
  std::string Name = Path.str(), What = "cannot map " + Name;
  auto Here = std::make_shared<Memory>();
  // Opening a named pipe would otherwise wait.
  int Flags =
      (IsWritable ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
  if (Error Err = Descriptor::adopt(::open(Name.c_str(), Flags), What)
                      .moveInto(Here->File))
    return Err;
  struct stat Status = {};
  if (::fstat(Here->File.get(), &Status) != 0 || !S_ISREG(Status.st_mode))
    return makeError(What + ": it is not a regular file");
  Here->Size = Status.st_size;
  Here->Allowed = Allowed;
  Here->Path = Path;
  std::ignore = sys::fs::make_absolute(Here->Path);
  if (Error Err = Mapping::create(std::max<size_t>(Here->Size, 1),
                                  PROT_READ | (IsWritable ? PROT_WRITE : 0),
                                  MAP_SHARED, Here->File.get())
                      .moveInto(Here->FileContents))
    return createFileError(Path, std::move(Err));
  return view(std::move(Here), Remote, Allowed);
}

Expected<SharedBuffer> SharedBuffer::attach(RemoteExecutor &Other,
                                            Access Allowed) const {
  return view(Here, Other, Allowed);
}

SharedBuffer::SharedBuffer(std::shared_ptr<const Memory> Here,
                           std::unique_ptr<BufferMapping> There)
    : Here(std::move(Here)), There(std::move(There)) {}
SharedBuffer::SharedBuffer(SharedBuffer &&) noexcept = default;
SharedBuffer::~SharedBuffer() = default;

SharedBuffer &SharedBuffer::operator=(SharedBuffer &&Other) noexcept {
  // In this order, or a restore could look for memory that has gone.
  There = std::move(Other.There);
  Here = std::move(Other.Here);
  return *this;
}

void *SharedBuffer::data() const {
  return Here->File ? Here->FileContents.base() : Here->Segment.base();
}
size_t SharedBuffer::size() const { return Here->Size; }
ExecutorAddr SharedBuffer::address() const { return There->address(); }

} // namespace outboard
