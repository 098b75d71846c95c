//===- Unwinder.cpp - Finding a JIT'd function's unwind record ------------===//

#include "Executor/Glibc/Unwinder.h"

#include "llvm/Support/Endian.h"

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

static const void *askLibgcc(const void *PC, UnwindBases *Bases) {
  static auto *const Find = reinterpret_cast<decltype(askLibgcc) *>(
      ::dlsym(RTLD_NEXT, "_Unwind_Find_FDE"));
  return Find && PC ? Find(PC, Bases) : nullptr;
}

static const void *findRecord(const char *PC, UnwindBases *Bases) {
  const UnwindIndex *Index = findIndex(ExecutorAddr::fromPtr(PC).getValue());
  if (!Index)
    return askLibgcc(PC, Bases);
  const UnwindIndexEntry *After =
      partition_point(Index->Entries, [&](UnwindIndexEntry Each) {
        return Index->Origin + Each.Function <= PC;
      });
  if (After == Index->Entries.begin())
    return nullptr;
  const char *Function = Index->Origin + After[-1].Function;
  const char *Record = Index->Origin + After[-1].FDE;
  *Bases = {nullptr, nullptr, Function};
  return uint64_t(PC - Function) < lengthOf(Record, Function) ? Record
                                                              : nullptr;
}

/// A signal handler is no place for the first call of dlsym().
void prepareUnwinder() { askLibgcc(nullptr, nullptr); }

void unwindStack(function_ref<bool(uint64_t, bool)> Visit) {
  auto Step = [](_Unwind_Context *Context, void *Visitor) {
    int IsInterrupted = 0;
    uint64_t PC = _Unwind_GetIPInfo(Context, &IsInterrupted);
    return (*static_cast<decltype(Visit) *>(Visitor))(PC, !IsInterrupted)
               ? _URC_NO_REASON
               : _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(Step, &Visit);
}

} // namespace outboard

extern "C" const void *_Unwind_Find_FDE(const void *PC, void *Bases) {
  return outboard::findRecord(static_cast<const char *>(PC),
                              static_cast<outboard::UnwindBases *>(Bases));
}
