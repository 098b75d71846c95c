//===- RingTransport.cpp - Bytes through shared memory --------------------===//

#include "Transport/RingTransport.h"
#include "Support/Copy.h"
#include "Support/Error.h"

#include "llvm/Support/MathExtras.h"

#include <cstring>
#include <sys/stat.h>
#include <unistd.h>

using namespace llvm;
using namespace outboard::ring;

namespace outboard {

char RingCorrupted::ID;
void RingCorrupted::log(raw_ostream &OS) const {
  OS << "the shared-memory ring was overwritten: " << Which
     << " is out of range";
}
std::error_code RingCorrupted::convertToErrorCode() const {
  return make_error_code(std::errc::protocol_error);
}

Expected<Descriptor> RingTransport::createMemory() {
  return Descriptor::createSealedMemory("outboard-ring", sizeof(Region));
}

Expected<std::unique_ptr<RingTransport>>
RingTransport::create(const Descriptor &Memory, EndKind End) {
  struct stat Status = {};
  if (::fstat(Memory.get(), &Status) != 0 || Status.st_size != sizeof(Region))
    return makeError("the shared memory is not the size of a ring");
  Expected<Mapping> Mapped = Mapping::create(
      sizeof(Region), PROT_READ | PROT_WRITE, MAP_SHARED, Memory.get());
  if (!Mapped)
    return Mapped.takeError();
  auto &Shared = *reinterpret_cast<Region *>(Mapped->base());
  return std::make_unique<RingTransport>(Shared, End, std::move(*Mapped));
}

RingTransport::RingTransport(Region &Shared, EndKind End, Mapping Owner)
    : Owner(std::move(Owner)),
      In(End == Controller ? Shared.ToController : Shared.ToExecutor),
      Out(End == Controller ? Shared.ToExecutor : Shared.ToController) {}

static uint64_t pack(uint32_t Low, uint32_t High) { return Make_64(High, Low); }
static bool isInline(uint32_t Size) { return Size <= sizeof(Cell::Bytes); }
/// Runs start on a cache line, so a writer never dirties one being read.
static uint32_t bulkSpan(uint32_t Size) {
  return isInline(Size) ? 0 : alignTo(Size, 64);
}

/// Pairs with await(): each side stores its word and then loads the other's,
/// both in sequential order, so at least one of them sees the other. Release
/// and acquire wouldn't do, since they let a load pass an earlier store. If
/// this side wins, the futex finds its word changed, or is woken.
static void wake(FutexWord &Sleeps) {
  if (Sleeps.load() != Awake && Sleeps.exchange(Awake) != Awake)
    futexWake(Sleeps, FutexScope::Shared);
}

bool RingTransport::isOver() const { return IsShutDown || In.WriterGone; }

template <typename Predicate>
bool RingTransport::await(FutexWord &Sleeps, Deadline Until,
                          Predicate IsReady) {
  auto IsDone = [&] { return IsReady() || isOver(); };
  if (Spin.spin(Until, IsDone))
    return IsReady();
  if (Until.hasPassed())
    return false;
  ++Sleepers;
  do
    Sleeps = Asleep;
  while (!IsDone() && futexWait(Sleeps, Asleep, Until, FutexScope::Shared) &&
         !IsDone());
  // This publishes nothing: seen late, it costs the peer a needless wake-up.
  // The next Asleep is this side's own store to the same word, and so comes
  // after.
  Sleeps.store(Awake, std::memory_order_relaxed);
  --Sleepers;
  return IsReady();
}

uint64_t RingTransport::nextStamp() const {
  return In.Cells[Read.Cells % CellCount].Stamp.load();
}

/// Whether the next cell holds anything but its stamp from the last lap, or the
/// zero that it began with.
bool RingTransport::hasNextCell() const {
  // Or a miss on a cell's second line would begin only after that on its first.
  __builtin_prefetch(std::end(In.Cells[Read.Cells % CellCount].Bytes) - 1);
  uint64_t Stamp = nextStamp();
  return Stamp != 0 && Lo_32(Stamp) != Read.Cells + 1 - CellCount;
}

size_t RingTransport::drainCell(MutableArrayRef<char> Buffer) {
  size_t Count = std::min<size_t>(Buffer.size(), CellSize - CellOffset);
  const char *Source = isInline(CellSize)
                           ? In.Cells[Read.Cells % CellCount].Bytes
                           : In.Bulk + Read.Bulk % BulkBytes;
  copyWords(Buffer.data(), Source + CellOffset, Count);
  CellOffset += Count;
  if (CellOffset != CellSize)
    return Count;

  ++Read.Cells;
  Read.Bulk += bulkSpan(CellSize);
  // A writer runs out of cells only after many, so don't pay a fence for each.
  if (!isInline(CellSize) || Read.Cells % (CellCount / 4) == 0) {
    In.Consumed = pack(Read.Cells, Read.Bulk);
    wake(In.WriterSleeps);
  }
  CellSize = CellOffset = 0;
  return Count;
}

[[gnu::flatten]] Expected<Transfer>
RingTransport::read(MutableArrayRef<char> Buffer, Deadline Until) {
  if (CellSize == 0) {
    if (!await(In.ReaderSleeps, Until, [&] { return hasNextCell(); })) {
      if (!isOver())
        return Transfer::timedOut();
      // A last cell may have landed between the two looks.
      if (!hasNextCell())
        return Transfer::closed();
    }
    uint64_t Stamp = nextStamp();
    uint32_t Size = Hi_32(Stamp);
    if (Lo_32(Stamp) != Read.Cells + 1)
      return make_error<RingCorrupted>("a cell's index");
    if (Size == 0 || Size > MaxRunBytes ||
        bulkSpan(Size) > BulkBytes - Read.Bulk % BulkBytes)
      return make_error<RingCorrupted>("a cell's size");
    CellSize = Size;
  }
  return Transfer::moved(drainCell(Buffer));
}

/// How much of \p Wanted the next cell can carry, by what is known of the
/// reader.
size_t RingTransport::roomFor(size_t Wanted) const {
  if (Written.Cells - Consumed.Cells == CellCount)
    return 0;
  if (Wanted <= sizeof(Cell::Bytes))
    return Wanted;
  return std::min<size_t>({Wanted, MaxRunBytes,
                           BulkBytes - (Written.Bulk - Consumed.Bulk),
                           BulkBytes - Written.Bulk % BulkBytes});
}

/// False if the reader claims to have gone backwards, or past the writer.
bool RingTransport::refreshConsumed() {
  uint64_t Word = Out.Consumed.load();
  Position Claimed{Lo_32(Word), Hi_32(Word)};
  if (Claimed.Cells - Consumed.Cells > Written.Cells - Consumed.Cells ||
      Claimed.Bulk - Consumed.Bulk > Written.Bulk - Consumed.Bulk ||
      Claimed.Bulk % 64 != 0)
    return false;
  Consumed = Claimed;
  return true;
}

[[gnu::flatten]] Expected<Transfer> RingTransport::write(ArrayRef<char> Bytes,
                                                         Deadline Until) {
  if (isOver())
    return Transfer::closed();
  if (Bytes.empty())
    return Transfer::moved(0);
  uint32_t Size = roomFor(Bytes.size());
  if (Size == 0) {
    bool IsSound = true;
    await(Out.WriterSleeps, Until, [&] {
      IsSound = IsSound && refreshConsumed();
      Size = roomFor(Bytes.size());
      return Size != 0 || !IsSound;
    });
    if (!IsSound)
      return make_error<RingCorrupted>("the reader's index");
    if (Size == 0)
      return isOver() ? Transfer::closed() : Transfer::timedOut();
  }

  Cell &Next = Out.Cells[Written.Cells % CellCount];
  copyWords(isInline(Size) ? Next.Bytes : Out.Bulk + Written.Bulk % BulkBytes,
            Bytes.data(), Size);
  Written.Bulk += bulkSpan(Size);
  // A plain store commits with the bytes before it. With a locked one, the
  // spinning reader could take the line back in between, which would cost
  // another miss. The fence puts it before wake()'s load in the one total
  // order.
  Next.Stamp.store(pack(++Written.Cells, Size), std::memory_order_release);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  wake(Out.ReaderSleeps);
  return Transfer::moved(Size);
}

void RingTransport::shutdown() {
  if (!IsShutDown.exchange(true)) {
    Out.WriterGone = 1;
    wake(Out.ReaderSleeps);
    wake(In.WriterSleeps);
  }
  // One wake isn't enough: a peer that keeps resetting the word lets a thread
  // fall asleep just after it. The private count can't be forged.
  while (Sleepers) {
    futexWake(In.ReaderSleeps, FutexScope::Shared);
    futexWake(Out.WriterSleeps, FutexScope::Shared);
    ::sched_yield();
  }
}

} // namespace outboard
