//===- MappedBuffers.cpp - Mapping memory for the user's data -------------===//

#include "Executor/JIT/MappedBuffers.h"
#include "Support/Error.h"
#include "Support/Units.h"
#include "System/Descriptor.h"
#include "System/SharedSegment.h"

#include <fcntl.h>

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

MappedBuffers::~MappedBuffers() {
  for (auto [Base, Size] : Sizes)
    release({Base, Size});
}

void MappedBuffers::release(Range Mapped) const {
  // A gap in the zone would be the kernel's to give to somebody else.
  if (Repeatable.holds(Mapped))
    Zone::clear(Mapped);
  else
    ::munmap(Mapped.Start.toPtr<void *>(), Mapped.size());
}

Expected<ExecutorAddr>
MappedBuffers::add(Range Place, function_ref<Expected<void *>(void *)> Map) {
  if (Place.Start && !Repeatable.holds(Place))
    return makeError("a buffer lies outside the zone");
  Expected<void *> Base = Map(Place.Start.toPtr<void *>());
  if (!Base) {
    // A fixed mapping that fails may have taken the old one away.
    if (Place.Start)
      Zone::clear(Place);
    return makeError("the executor " + toString(Base.takeError()));
  }
  std::lock_guard Lock(Mutex);
  Sizes[Address::fromPtr(*Base)] = Place.size();
  return Address::fromPtr(*Base);
}

static Expected<void *> mapPages(void *At, uint64_t Size, int Protection,
                                 int Flags, int FD = -1) {
  void *Base =
      ::mmap(At, Size, Protection, Flags | (At ? MAP_FIXED : 0), FD, 0);
  int Failure = errno;
  if (Base == MAP_FAILED)
    return systemError("cannot map " + formatSize(Size), Failure);
  return Base;
}

Expected<ExecutorAddr> MappedBuffers::mapZeros(Range Place, bool HugePages) {
  Expected<Address> Base = add(Place, [&](void *At) -> Expected<void *> {
    constexpr int ReadWrite = PROT_READ | PROT_WRITE;
    if (!At)
      return mapPages(At, Place.size(), ReadWrite, MAP_PRIVATE | MAP_ANONYMOUS);
    // Mapping over a reservation would get round the limit on data.
    if (::mprotect(At, Place.size(), ReadWrite) != 0)
      return systemError("cannot map " + formatSize(Place.size()), ENOMEM);
    return At;
  });
  if (Base && HugePages)
    ::madvise(Base->toPtr<void *>(), Place.size(), MADV_HUGEPAGE);
  return Base;
}

Expected<ExecutorAddr> MappedBuffers::mapSegment(Range Place, bool IsWritable,
                                                 uint64_t ID,
                                                 uint64_t CreatedAt) {
  return add(Place, [&](void *At) -> Expected<void *> {
    Expected<SharedSegment> Segment =
        SharedSegment::attach({ID, Place.size(), CreatedAt}, At, IsWritable);
    if (!Segment)
      return Segment.takeError();
    return Segment->release();
  });
}

Expected<ExecutorAddr>
MappedBuffers::mapFile(Range Place, bool IsWritable,
                       const std::vector<std::string> &Paths, uint64_t Device,
                       uint64_t Inode) {
  return add(Place, [&](void *At) -> Expected<void *> {
    int Flags =
        (IsWritable ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
    for (const std::string &Path : Paths)
      if (Descriptor File(::open(Path.c_str(), Flags));
          File && File.identity() == Descriptor::Identity(Device, Inode))
        return mapPages(At, Place.size(),
                        PROT_READ | (IsWritable ? PROT_WRITE : 0), MAP_SHARED,
                        File.get());
    return makeError("cannot open the file that the controller has mapped");
  });
}

Expected<ExecutorAddr> MappedBuffers::attach(int32_t ID, uint64_t Mark) {
  SharedSegment::Name Found = SharedSegment::nameOf(ID);
  Expected<Address> Base = mapSegment({Address(), Found.Size},
                                      /*IsWritable=*/true, ID, Found.CreatedAt);
  if (!Base || *Base->toPtr<uint64_t *>() == Mark)
    return Base;
  unmap(*Base);
  return makeError("the executor can't see the controller's shared memory: it "
                   "is in another IPC namespace");
}

void MappedBuffers::unmap(Address Base) {
  std::lock_guard Lock(Mutex);
  if (auto Entry = Sizes.extract(Base))
    release({Base, Entry.mapped()});
}

} // namespace outboard
