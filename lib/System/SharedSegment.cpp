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
  Expected<SharedSegment> New = attach(ID);
  ::shmctl(ID, IPC_RMID, nullptr);
  if (New) {
    ::madvise(New->Base, Size, MADV_DONTFORK);
    New->Creator.emplace();
  }
  return New;
}

size_t SharedSegment::sizeOf(int ID) {
  shmid_ds Status{};
  ::shmctl(ID, IPC_STAT, &Status);
  return Status.shm_perm.mode & SHM_DEST ? Status.shm_segsz : 0;
}

Expected<SharedSegment> SharedSegment::attach(int ID, void *Address) {
  void *Base = ::shmat(ID, Address, Address ? SHM_REMAP : 0);
  if (Base == MAP_FAILED)
    return systemError("cannot attach shared memory");
  SharedSegment New;
  New.ID = ID;
  New.Base = Base;
  return New;
}

} // namespace outboard
