//===- UnwindTables.cpp - Finding a JIT'd function's unwind record --------===//
///
/// \file
/// libgcc's own registry, __register_frame, takes seconds to sort tens of
/// thousands of objects, and takes a lock and allocates on the way, which a
/// crash handler can't afford. But libgcc asks for every frame through
/// _Unwind_Find_FDE, and a definition in the program comes first.
///
/// No two objects share a page of code. So the table is laid out as a page
/// table is, and leads from an address to its object's .eh_frame_hdr in three
/// loads, with no lock, however many objects there are. An object that comes
/// through LLVM's registration action has no such index, and is given one.
///
//===----------------------------------------------------------------------===//

#include "Executor/Server/ExecutorSession.h"
#include "Protocol/Services.h"
#include "Support/EHFrame.h"
#include "Support/Error.h"

#include "llvm/ExecutionEngine/Orc/TargetProcess/RegisterEHFrames.h"
#include "llvm/Support/Endian.h"

#include <dlfcn.h>

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

namespace {
/// An .eh_frame_hdr as lib/Link writes it, which its entries follow.
struct IndexHeader {
  uint8_t Encodings[4];
  int32_t Frames;
  uint32_t Count;
};

/// One object's functions, sorted by address.
struct UnwindIndex {
  /// Both count from Origin.
  struct Entry {
    int32_t Function, Record;
  };

  const char *at(int32_t Offset) const { return Origin + Offset; }

  const char *Origin;
  ArrayRef<Entry> Entries;
  /// The pages that lead here.
  SmallVector<ExecutorAddrRange, 1> Code;
  /// Holds the entries, unless the object's own memory does.
  std::vector<Entry> Storage;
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

static constinit Level<Level<Level<const UnwindIndex>>> Table{};

static void setIndex(ExecutorAddrRange Code, const UnwindIndex *Index) {
  for (uint64_t Page = alignDown(Code.Start.getValue(), 1 << PageBits);
       Page < Code.End.getValue(); Page += 1 << PageBits)
    Table.make(Page, 2).make(Page, 1).slot(Page, 0) = Index;
}

static const UnwindIndex *findIndex(uint64_t Address) {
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
    for (const auto &[Key, Index] : Indices)
      point(Index, nullptr);
  }

  void add(ExecutorAddr Key, UnwindIndex Index) {
    remove(Key);
    std::lock_guard Lock(Mutex);
    const UnwindIndex &Kept = Indices[Key] = std::move(Index);
    point(Kept, &Kept);
  }
  /// No reader can be using the index: it would be unwinding the removed code.
  bool remove(ExecutorAddr Key) {
    std::lock_guard Lock(Mutex);
    auto Known = Indices.extract(Key);
    if (Known)
      point(Known.mapped(), nullptr);
    return !Known.empty();
  }

private:
  static void point(const UnwindIndex &Of, const UnwindIndex *To) {
    for (ExecutorAddrRange Range : Of.Code)
      setIndex(Range, To);
  }

  std::mutex Mutex;
  std::map<ExecutorAddr, UnwindIndex> Indices;
};
} // namespace

static UnwindEntries &entries() {
  return ExecutorSession::current().state<UnwindEntries>();
}

static Error addIndex(ExecutorAddrRange Code, ExecutorAddr Index) {
  if (Code.End.getValue() > AddressLimit)
    return makeError("code lies outside the address space");
  const auto *Header = Index.toPtr<const IndexHeader *>();
  entries().add(Code.Start,
                {Index.toPtr<const char *>(),
                 {reinterpret_cast<const UnwindIndex::Entry *>(Header + 1),
                  Header->Count},
                 {Code}});
  return Error::success();
}

static Error removeIndex(ExecutorAddr Start) {
  entries().remove(Start);
  return Error::success();
}

/// Nothing if the functions are too far from Origin for an index.
static std::optional<UnwindIndex>
buildIndex(ExecutorAddr Origin, std::vector<UnwoundFunction> Functions) {
  sort(Functions, [](const UnwoundFunction &A, const UnwoundFunction &B) {
    return A.Start < B.Start;
  });
  UnwindIndex Index = {Origin.toPtr<const char *>()};
  for (const UnwoundFunction &Each : Functions) {
    ExecutorAddrRange Code(ExecutorAddr(Each.Start), Each.Size);
    int64_t Function = Code.Start - Origin;
    int64_t Record = ExecutorAddr::fromPtr(Each.FDE) - Origin;
    if (!isInt<32>(Function) || !isInt<32>(Record) || !isUInt<31>(Each.Size))
      return std::nullopt;
    Index.Storage.push_back({int32_t(Function), int32_t(Record)});
    // A gap of a page may hold another object.
    if (Index.Code.empty() ||
        Code.Start >= Index.Code.back().End + (1 << PageBits))
      Index.Code.push_back(Code);
    Index.Code.back().End = std::max(Index.Code.back().End, Code.End);
  }
  Index.Entries = Index.Storage;
  return Index;
}

/// An embedder's executor may not export the definition in this file.
static bool isConsultedByLibgcc() {
  static const bool IsConsulted = [] {
    Dl_info Theirs = {}, Ours = {};
    return ::dladdr(::dlsym(RTLD_DEFAULT, "_Unwind_Find_FDE"), &Theirs) &&
           ::dladdr(&Table, &Ours) && Theirs.dli_fbase == Ours.dli_fbase;
  }();
  return IsConsulted;
}

static Error registerFrames(ExecutorAddrRange Section) {
  StringRef Bytes(Section.Start.toPtr<const char *>(), Section.size());
  Expected<std::vector<UnwoundFunction>> Functions =
      readUnwoundFunctions(Bytes);
  if (!Functions)
    return Functions.takeError();
  std::optional<UnwindIndex> Index =
      buildIndex(Section.Start, std::move(*Functions));
  if (!Index || !isConsultedByLibgcc())
    return registerEHFrameSection(Bytes.data(), Bytes.size());
  entries().add(Section.Start, std::move(*Index));
  return Error::success();
}

static Error deregisterFrames(ExecutorAddrRange Section) {
  if (entries().remove(Section.Start))
    return Error::success();
  return deregisterEHFrameSection(Section.Start.toPtr<const char *>(),
                                  Section.size());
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
  const UnwindIndex *Index = findIndex(ExecutorAddr::fromPtr(PC).getValue());
  if (!Index)
    return askLibgcc(PC, Bases);
  const UnwindIndex::Entry *After =
      partition_point(Index->Entries, [&](UnwindIndex::Entry Each) {
        return Index->at(Each.Function) <= PC;
      });
  if (After == Index->Entries.begin())
    return nullptr;
  const char *Function = Index->at(After[-1].Function);
  const char *Record = Index->at(After[-1].Record);
  *Bases = {nullptr, nullptr, Function};
  return uint64_t(PC - Function) < lengthOf(Record, Function) ? Record
                                                              : nullptr;
}

void publishUnwindTable(ExecutorSession &S) {
  // A signal handler is no place for the first call of dlsym().
  askLibgcc(nullptr, nullptr);
  S.publish<service::AddUnwindIndexSignature, addIndex>(
      service::AddUnwindIndex);
  S.publish<service::RemoveUnwindIndexSignature, removeIndex>(
      service::RemoveUnwindIndex);
  using Action = sps::SPSError(sps::SPSExecutorAddrRange);
  S.publish<Action, registerFrames>(rt::RegisterEHFrameSectionAllocActionName);
  S.publish<Action, deregisterFrames>(
      rt::DeregisterEHFrameSectionAllocActionName);
}

} // namespace outboard

extern "C" const void *_Unwind_Find_FDE(const void *PC, void *Bases) {
  return outboard::findRecord(static_cast<const char *>(PC),
                              static_cast<outboard::UnwindBases *>(Bases));
}
