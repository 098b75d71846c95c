//===- UnwindInterposer.cpp - libgcc's search for frames ------------------===//
///
/// \file
/// libgcc's unwinder calls _Unwind_Find_FDE for each frame, through its PLT,
/// and so gets this one. See Executor/Unwind.h.
///
//===----------------------------------------------------------------------===//

#include "Executor/Unwind.h"

#include <dlfcn.h>

using namespace outboard;

namespace {
/// libgcc's dwarf_eh_bases.
struct Bases {
  void *Text;
  void *Data;
  void *Function;
};
using Finder = const void *(void *, Bases *);
} // namespace

// Never destroyed: other threads may be throwing while the process exits.
static const UnwindTable *Table;
static Finder *FindInLibraries;

/// Not left to the first use, which may be in a signal handler.
[[gnu::constructor]] static void prepare() {
  if (Table)
    return;
  auto *New = new UnwindTable;
  New->install();
  Table = New;
  FindInLibraries =
      reinterpret_cast<Finder *>(::dlsym(RTLD_NEXT, "_Unwind_Find_FDE"));
}

extern "C" const void *_Unwind_Find_FDE(void *Address, Bases *Result) {
  prepare();
  UnwindTable::Function Found =
      Table->find(reinterpret_cast<uint64_t>(Address));
  if (!Found.Record)
    return FindInLibraries(Address, Result);
  *Result = {nullptr, nullptr, reinterpret_cast<void *>(Found.Start)};
  return Found.Record;
}
