//===- Unwinder.h - Finding a JIT'd function's unwind record ----*- C++ -*-===//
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
/// The executor's own copy of libgcc, which takes its backtraces, asks the same
/// way, so those need no libgcc_s.
///
/// Assumes that libgcc calls _Unwind_Find_FDE through the loader, with the
/// bases laid out as here; unittests/Executor/Glibc checks it. Also
/// that it unwinds through a signal handler from the registers in the
/// ucontext_t, which test/endings/crash.cpp checks.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_EXECUTOR_GLIBC_UNWINDER_H
#define OUTBOARD_EXECUTOR_GLIBC_UNWINDER_H

#include "Support/EHFrame.h"

#include "llvm/ExecutionEngine/Orc/Shared/ExecutorAddress.h"

namespace outboard {

/// One object's FDEs, sorted by function.
struct UnwindIndex {
  static UnwindIndex at(const UnwindIndexHeader &Header);

  /// What the entries count from.
  const char *Origin;
  llvm::ArrayRef<UnwindIndexEntry> Entries;
};

/// No two objects' code may share a page of this size, or lie past the limit.
inline constexpr uint64_t UnwindPageBytes = 1 << 12,
                          UnwindAddressLimit = uint64_t(1) << 48;

/// Call this after loading libraries, in case libgcc_s is among them.
void prepareUnwinder();

/// Null if libgcc_s isn't loaded.
void *findInLibgcc(const char *Name);

/// Leads the unwinder from the pages of \p Code to \p Index, which may be null.
/// It takes no lock, and applies to the whole process.
void setUnwindIndex(llvm::orc::ExecutorAddrRange Code,
                    const UnwindIndex *Index);

/// False in an embedder's executor that doesn't export _Unwind_Find_FDE.
bool areUnwindIndicesConsulted();

/// Visits this thread's stack, innermost first, until \p Visit gives false.
void unwindStack(
    llvm::function_ref<bool(uint64_t PC, bool IsReturnAddress)> Visit);

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_GLIBC_UNWINDER_H
