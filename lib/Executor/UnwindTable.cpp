//===- UnwindTable.cpp - Finding a JIT'd function's unwind record ---------===//
///
/// \file
/// libgcc's own registry, __register_frame, takes seconds to sort tens of
/// thousands of objects, and takes a lock and allocates on the way, which a
/// crash handler can't afford. But libgcc asks for every frame through
/// _Unwind_Find_FDE, and a definition in the program comes first.
///
/// No two objects share a page of code. So the table is laid out as a page
/// table is, and leads from an address to its object's .eh_frame_hdr in three
/// loads, with no lock, however many objects there are.
///
//===----------------------------------------------------------------------===//

#include "Executor/Server.h"
#include "Protocol/Services.h"
#include "Support/Error.h"

#include "llvm/Support/Endian.h"

#include <dlfcn.h>

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

namespace {
/// An .eh_frame_hdr as lib/Link writes it. Offsets count from its start.
struct FrameIndex {
  struct Entry {
    int32_t Function, Record;
  };

  uint8_t Encodings[4];
  int32_t Frames;
  uint32_t Count;

  ArrayRef<Entry> entries() const {
    return {reinterpret_cast<const Entry *>(this + 1), Count};
  }
  const char *at(int32_t Offset) const {
    return reinterpret_cast<const char *>(this) + Offset;
  }
};

constexpr unsigned PageBits = 12, LevelBits = 12;
constexpr uint64_t AddressLimit = uint64_t(1) << (PageBits + 3 * LevelBits);

/// Levels are never freed, so a reader needs no protection.
template <typename T> struct Level {
  std::atomic<T *> Slots[1 << LevelBits];

  std::atomic<T *> &slot(uint64_t Address, unsigned Height) {
    return Slots[(Address >> (PageBits + Height * LevelBits)) %
                 std::size(Slots)];
  }
  T &make(uint64_t Address, unsigned Height) {
    T *Present = slot(Address, Height);
    if (Present)
      return *Present;
    auto New = std::make_unique<T>();
    return slot(Address, Height).compare_exchange_strong(Present, New.get())
               ? *New.release()
               : *Present;
  }
};
} // namespace

static constinit Level<Level<Level<const FrameIndex>>> Table{};

static void setIndex(ExecutorAddrRange Code, const FrameIndex *Index) {
  for (uint64_t Page = alignDown(Code.Start.getValue(), 1 << PageBits);
       Page < Code.End.getValue(); Page += 1 << PageBits)
    Table.make(Page, 2).make(Page, 1).slot(Page, 0) = Index;
}

static const FrameIndex *findIndex(uint64_t Address) {
  auto *Middle =
      Address < AddressLimit ? Table.slot(Address, 2).load() : nullptr;
  auto *Leaf = Middle ? Middle->slot(Address, 1).load() : nullptr;
  return Leaf ? Leaf->slot(Address, 0).load() : nullptr;
}

/// How much code a record covers. The field follows the function's address, and
/// both have four bytes or both eight. The record's CIE says which, but so does
/// the address: a narrow one is relative, and no length is 0 or -1.
static uint64_t lengthOf(const char *Record, const char *Function) {
  using namespace support::endian;
  const char *Field = Record + 8;
  int32_t Next = read32le(Field + 4);
  bool IsNarrow = Function - Field == int32_t(read32le(Field)) && Next > 0;
  return IsNarrow ? Next : read64le(Field + 8);
}

namespace {
/// What one session has put in the table, which belongs to the process.
class UnwindEntries {
public:
  ~UnwindEntries() {
    for (auto [Start, End] : Ranges)
      setIndex({Start, End}, nullptr);
  }

  void add(ExecutorAddrRange Code, const FrameIndex *Index) {
    std::lock_guard Lock(Mutex);
    Ranges[Code.Start] = Code.End;
    setIndex(Code, Index);
  }
  void remove(ExecutorAddr Start) {
    std::lock_guard Lock(Mutex);
    if (auto Known = Ranges.extract(Start))
      setIndex({Start, Known.mapped()}, nullptr);
  }

private:
  std::mutex Mutex;
  std::map<ExecutorAddr, ExecutorAddr> Ranges;
};
} // namespace

static Error addIndex(ExecutorAddrRange Code, ExecutorAddr Index) {
  if (Code.End.getValue() > AddressLimit)
    return makeError("code lies outside the address space");
  Server::current().state<UnwindEntries>().add(
      Code, Index.toPtr<const FrameIndex *>());
  return Error::success();
}

static Error removeIndex(ExecutorAddr Start) {
  Server::current().state<UnwindEntries>().remove(Start);
  return Error::success();
}

namespace {
struct UnwindBases {
  const void *Text, *Data, *Function;
};
} // namespace

static const void *askLibgcc(const void *PC, UnwindBases *Bases) {
  static auto *const Find = reinterpret_cast<decltype(askLibgcc) *>(
      ::dlsym(RTLD_NEXT, "_Unwind_Find_FDE"));
  return Find && PC ? Find(PC, Bases) : nullptr;
}

static const void *findRecord(const char *PC, UnwindBases *Bases) {
  const FrameIndex *Index = findIndex(ExecutorAddr::fromPtr(PC).getValue());
  if (!Index)
    return askLibgcc(PC, Bases);
  const FrameIndex::Entry *After =
      partition_point(Index->entries(), [&](FrameIndex::Entry Each) {
        return Index->at(Each.Function) <= PC;
      });
  if (After == Index->entries().begin())
    return nullptr;
  const char *Function = Index->at(After[-1].Function);
  const char *Record = Index->at(After[-1].Record);
  *Bases = {nullptr, nullptr, Function};
  return uint64_t(PC - Function) < lengthOf(Record, Function) ? Record
                                                              : nullptr;
}

void publishUnwindTable(Server &S) {
  // A signal handler is no place for the first call of dlsym().
  askLibgcc(nullptr, nullptr);
  S.publish<service::AddUnwindIndexSignature, addIndex>(
      service::AddUnwindIndex);
  S.publish<service::RemoveUnwindIndexSignature, removeIndex>(
      service::RemoveUnwindIndex);
}

} // namespace outboard

extern "C" const void *_Unwind_Find_FDE(const void *PC, void *Bases) {
  return outboard::findRecord(static_cast<const char *>(PC),
                              static_cast<outboard::UnwindBases *>(Bases));
}
