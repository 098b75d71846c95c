//===- SharedSegment.cpp - System V shared memory -------------------------===//

#include "System/SharedSegment.h"
#include "Support/Error.h"

#include <sys/mman.h>
#include <sys/shm.h>

using namespace llvm;

namespace outboard {

SharedSegment::~SharedSegment() {
  // A forked child may have something else at that address.
  if (Base && !(Creator && Creator->hasForked()))
    ::shmdt(Base);
}

Expected<SharedSegment> SharedSegment::create(size_t Size) {
  int ID = ::shmget(IPC_PRIVATE, Size, IPC_CREAT | 0600);
  if (ID < 0)
    return systemError("cannot create " + Twine(Size) +
                       " bytes of shared memory");
  SharedSegment New;
  void *Base = ::shmat(ID, nullptr, 0);
  int Failure = errno;
  ::shmctl(ID, IPC_RMID, nullptr);
  if (Base == MAP_FAILED)
    return systemError("cannot attach shared memory", Failure);
  ::madvise(Base, Size, MADV_DONTFORK);
  New.Own = nameOf(ID);
  New.Base = Base;
  New.Creator.emplace();
  return New;
}

SharedSegment::Name SharedSegment::nameOf(int ID) {
  shmid_ds Status{};
  ::shmctl(ID, IPC_STAT, &Status);
  return {uint64_t(ID), Status.shm_perm.mode & SHM_DEST ? Status.shm_segsz : 0,
          uint64_t(Status.shm_ctime)};
}

Expected<SharedSegment> SharedSegment::attach(const Name &Which, void *Address,
                                              bool IsWritable) {
  if (!Which.Size || nameOf(int(Which.ID)) != Which)
    return makeError("can't see the controller's shared memory: it is in "
                     "another IPC namespace, or is another user's");
  void *Base =
      ::shmat(int(Which.ID), Address,
              (Address ? SHM_REMAP : 0) | (IsWritable ? 0 : SHM_RDONLY));
  if (Base == MAP_FAILED)
    return systemError("cannot attach shared memory");
  SharedSegment New;
  New.Own = Which;
  New.Base = Base;
  return New;
}

} // namespace outboard
