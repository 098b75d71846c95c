//===- Arena.cpp - The address space that JIT'd code lives in -------------===//

#include "Executor/JIT/Arena.h"
#include "Executor/Arch/Arch.h"
#include "Support/Error.h"
#include "System/Limits.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

/// Leaves room within 2 GiB for the libraries on either side.
static constexpr uint64_t ArenaBytes = uint64_t(1536) << 20;

ExecutorAddrRange Arena::reserve() {
  uint64_t Size = alignDown(
      std::min<uint64_t>(ArenaBytes, softLimit(RLIMIT_AS) / 4), 1 << 20);
  Reservation = Mapping::reserve(Size);
  if (!Reservation)
    return {};
  return {ExecutorAddr::fromPtr(Reservation.base()), Size};
}

Error Arena::checkHolds(ExecutorAddrRange Range) const {
  ExecutorAddrRange Whole(ExecutorAddr::fromPtr(Reservation.base()),
                          Reservation.size());
  if ((Whole.Start <= Range.Start && Range.Start <= Range.End &&
       Range.End <= Whole.End) ||
      Overflow.holds(Range))
    return Error::success();
  return makeError("a range lies outside the arena");
}

static int toMmapProtection(MemProt Protection) {
  auto Has = [&](MemProt Bit) { return (Protection & Bit) != MemProt::None; };
  return (Has(MemProt::Read) ? PROT_READ : 0) |
         (Has(MemProt::Write) ? PROT_WRITE : 0) |
         (Has(MemProt::Exec) ? PROT_EXEC : 0);
}

static void discard(ExecutorAddrRange Range) {
  void *Start = Range.Start.toPtr<void *>();
  // The code may have locked all its memory, as with mlockall().
  if (::madvise(Start, Range.size(), MADV_DONTNEED) != 0) {
    ::munlock(Start, Range.size());
    ::madvise(Start, Range.size(), MADV_DONTNEED);
  }
}

Error Arena::commit(tpctypes::FinalizeRequest &Request) {
  constexpr int ReadWrite = PROT_READ | PROT_WRITE;
  for (const tpctypes::SegFinalizeRequest &Segment : Request.Segments) {
    if (Error Err = checkHolds({Segment.Addr, Segment.Size}))
      return Err;
    if (Segment.Content.size() > Segment.Size)
      return makeError("a segment's content is larger than the segment");
    // What follows the content is left untouched, so it costs no memory.
    char *Base = Segment.Addr.toPtr<char *>();
    int Protection = toMmapProtection(Segment.RAG.Prot);
    if (::mprotect(Base, Segment.Size, ReadWrite) != 0)
      return systemError("cannot allocate memory in the executor");
    llvm::copy(Segment.Content, Base);
    if (Protection & PROT_EXEC)
      arch::flushInstructionCache(Base, Segment.Content.size());
    if (Protection != ReadWrite &&
        ::mprotect(Base, Segment.Size, Protection) != 0)
      return systemError("cannot protect memory in the executor");
  }

  Error Err = shared::runFinalizeActions(Request.Actions).takeError();
  bool HasFailed = bool(Err);
  for (const tpctypes::SegFinalizeRequest &Segment : Request.Segments)
    if (HasFailed || Segment.RAG.FinalizeLifetime)
      discard({Segment.Addr, Segment.Size});
  return Err;
}

Error Arena::copy(ExecutorAddrRange From, ExecutorAddr To) {
  std::memcpy(To.toPtr<void *>(), From.Start.toPtr<void *>(), From.size());
  return Error::success();
}

Error Arena::release(const std::vector<shared::WrapperFunctionCall> &Actions,
                     const std::vector<ExecutorAddrRange> &Ranges) {
  for (ExecutorAddrRange Range : Ranges)
    if (Error Err = checkHolds(Range))
      return Err;
  Error Err = shared::runDeallocActions(Actions);
  // The pages keep their protection, so that they stay in their neighbours'
  // mapping: the kernel allows a process only some 65,000.
  for (ExecutorAddrRange Range : Ranges)
    Overflow.holds(Range) ? Zone::clear(Range) : discard(Range);
  return Err;
}

} // namespace outboard
