//===- Unwinder.cpp - Finding a JIT'd function's unwind record ------------===//

#include "Executor/Glibc/Unwinder.h"
#include "Executor/Glibc/LoadedLibrary.h"

#include "llvm/Support/Endian.h"
#include "llvm/Support/SaveAndRestore.h"

#include <atomic>
#include <dlfcn.h>
#include <unwind.h>

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

namespace {
constexpr unsigned PageBits = 12, LevelBits = 12;
static_assert(UnwindPageBytes == 1 << PageBits &&
              UnwindAddressLimit == UnwindPageBytes << 3 * LevelBits);

/// Levels are never freed, so a reader needs no protection. Storing a pointer
/// releases what it leads to, and loading it acquires that.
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

void setUnwindIndex(ExecutorAddrRange Code, const UnwindIndex *Index) {
  for (uint64_t Page = alignDown(Code.Start.getValue(), 1 << PageBits);
       Page < Code.End.getValue(); Page += 1 << PageBits)
    Table.make(Page, 2).make(Page, 1).slot(Page, 0) = Index;
}

static const UnwindIndex *findIndex(uint64_t Address) {
  auto *Middle =
      Address < UnwindAddressLimit ? Table.slot(Address, 2).load() : nullptr;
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

bool areUnwindIndicesConsulted() {
  static const bool IsConsulted = [] {
    Dl_info Theirs = {}, Ours = {};
    return ::dladdr(::dlsym(RTLD_DEFAULT, "_Unwind_Find_FDE"), &Theirs) &&
           ::dladdr(&Table, &Ours) && Theirs.dli_fbase == Ours.dli_fbase;
  }();
  return IsConsulted;
}

namespace {
struct UnwindBases {
  const void *Text, *Data, *Function;
};
} // namespace

using RecordFinder = const void *(const void *PC, UnwindBases *Bases);
static std::atomic<RecordFinder *> LibgccFinder;
static thread_local bool IsVisitingStack;

void *findInLibgcc(const char *Name) {
  constexpr char Libgcc[] = "libgcc_s.so.1";
  bool IsLoaded = any_of(LoadedLibrary::all(), [&](const LoadedLibrary &Each) {
    return Each.answersTo(Libgcc);
  });
  // The handle is never closed, so the library stays.
  return IsLoaded ? ::dlsym(::dlopen(Libgcc, RTLD_LAZY | RTLD_NOLOAD), Name)
                  : nullptr;
}

void prepareUnwinder() {
  LibgccFinder =
      reinterpret_cast<RecordFinder *>(findInLibgcc("_Unwind_Find_FDE"));
}

static const void *search(const UnwindIndex &Index, const char *PC,
                          UnwindBases *Bases) {
  const UnwindIndexEntry *After =
      partition_point(Index.Entries, [&](UnwindIndexEntry Each) {
        return Index.Origin + Each.Function <= PC;
      });
  if (After == Index.Entries.begin())
    return nullptr;
  const char *Function = Index.Origin + After[-1].Function;
  const char *Record = Index.Origin + After[-1].FDE;
  *Bases = {nullptr, nullptr, Function};
  return uint64_t(PC - Function) < lengthOf(Record, Function) ? Record
                                                              : nullptr;
}

UnwindIndex UnwindIndex::at(const UnwindIndexHeader &Header) {
  return {
      reinterpret_cast<const char *>(&Header),
      {reinterpret_cast<const UnwindIndexEntry *>(&Header + 1), Header.Count}};
}

static const void *searchLibraries(const char *PC, UnwindBases *Bases) {
  dl_find_object Library;
  if (::_dl_find_object(const_cast<char *>(PC), &Library) != 0)
    return nullptr;
  // Every linker chooses the encodings that ours does.
  const UnwindIndexHeader Usual;
  const auto *Header = static_cast<UnwindIndexHeader *>(Library.dlfo_eh_frame);
  if (!Header ||
      std::memcmp(Header, &Usual, offsetof(UnwindIndexHeader, EHFrame)) != 0)
    return nullptr;
  return search(UnwindIndex::at(*Header), PC, Bases);
}

static const void *findRecord(const char *PC, UnwindBases *Bases) {
  if (const UnwindIndex *Index =
          findIndex(ExecutorAddr::fromPtr(PC).getValue()))
    return search(*Index, PC, Bases);
  if (!LibgccFinder) {
    if (const void *Record = searchLibraries(PC, Bases))
      return Record;
    // It may have come with a plugin, and have frames registered. But a signal
    // handler is no place to look for it.
    if (!IsVisitingStack)
      prepareUnwinder();
  }
  RecordFinder *Find = LibgccFinder;
  return Find ? Find(PC, Bases) : nullptr;
}

void unwindStack(function_ref<bool(uint64_t, bool)> Visit) {
  struct Walk {
    decltype(Visit) Visitor;
    std::pair<uint64_t, uint64_t> Last;
  } State{Visit};
  auto Step = [](_Unwind_Context *Context, void *Opaque) {
    auto &[Visitor, Last] = *static_cast<Walk *>(Opaque);
    int IsInterrupted = 0;
    std::pair<uint64_t, uint64_t> Frame(
        _Unwind_GetIPInfo(Context, &IsInterrupted), _Unwind_GetCFA(Context));
    // A function that never returns may not have saved its link register, and
    // then seems to have called itself.
    return std::exchange(Last, Frame) != Frame &&
                   Visitor(Frame.first, !IsInterrupted)
               ? _URC_NO_REASON
               : _URC_END_OF_STACK;
  };
  SaveAndRestore Visiting(IsVisitingStack, true);
  _Unwind_Backtrace(Step, &State);
}

} // namespace outboard

extern "C" const void *_Unwind_Find_FDE(const void *PC, void *Bases) {
  return outboard::findRecord(static_cast<const char *>(PC),
                              static_cast<outboard::UnwindBases *>(Bases));
}
