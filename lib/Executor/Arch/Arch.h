//===- Arch.h - What differs between architectures --------------*- C++ -*-===//
///
/// \file
/// An executor runs only its own architecture, so the build compiles one of the
/// files beside this one; see cmake/OutboardArchitecture.cmake.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_EXECUTOR_ARCH_ARCH_H
#define OUTBOARD_EXECUTOR_ARCH_ARCH_H

#include "outboard/detail/PlainCall.h"

#include "llvm/ExecutionEngine/Orc/Shared/WrapperFunctionUtils.h"

#include <elf.h>
#include <optional>
#include <ucontext.h>

namespace outboard {

namespace arch {

extern const uint16_t ELFMachine;

/// What the loader stores for \p Relocation if its symbol is at \p Address; or
/// nothing, unless it is of a kind that binds a word to a symbol's address.
std::optional<uint64_t> boundValue(const Elf64_Rela &Relocation,
                                   uint64_t Address);

/// The types of the relocations that bind to a thread-local variable.
struct ThreadLocalRelocations {
  uint32_t Module, OffsetInModule, OffsetFromPointer, Descriptor;
};
extern const ThreadLocalRelocations TLSRelocations;

/// Whether a JIT'd symbol's value is an offset from the thread pointer.
bool isThreadLocalOffset(uint64_t Value);

/// Gives what an indirect function's resolver chooses.
void *callResolver(void *Resolver);

/// Stands in for one of libgcc's symbols behind __builtin_cpu_supports(), in a
/// process with no libgcc_s yet. Call it on the main thread.
void *findCPUFeatureSymbol(llvm::StringRef Name);

/// Call this between writing code and running it.
void flushInstructionCache(char *Code, size_t Size);

/// \name An interrupted thread's registers
/// Async-signal-safe.
/// @{
uint64_t programCounter(const ucontext_t &Context);
uint64_t stackPointer(const ucontext_t &Context);
/// For a thread that has just called a bad address: puts it back inside that
/// call instruction, and gives the return address. May fault.
uint64_t undoCall(ucontext_t &Context);
/// @}

/// Calls a C function with the words that \p Shape counts.
uint64_t callFunction(uint64_t Callee, detail::CallShape Shape,
                      const char *Words);

/// Gives a function like service::Reenter, which keeps every vector register
/// whole and leaves the rest to \p Body. Every call must give the same one.
using ReentryFunction = void *(void *Callee, void *Argument);
ReentryFunction *keepingVectorRegisters(ReentryFunction *Body);

/// Gives a function like dlsym(), which tries \p Find first. dlsym() goes by
/// its return address, so that is then left as it was. Every call must give the
/// same one.
using SymbolFinder = void *(void *Handle, const char *Name, void *Caller);
void *inFrontOfDlsym(SymbolFinder *Find);

/// What one thunk stands for.
struct ThunkTarget {
  using Result = llvm::orc::shared::CWrapperFunctionBuffer;

  /// Gets a wrapper function's bytes, or else the words that Shape counts, and
  /// then the first word of its result is the thunk's.
  Result (*Handler)(const ThunkTarget &Self, llvm::ArrayRef<char> Arguments);
  void *Context;
  uint64_t Tag;
  detail::CallShape Shape;
};

/// Writes a C function that calls the ThunkTarget that lies \p Distance bytes
/// after it. It takes no more room than one of those.
void writeThunk(char *Code, size_t Distance);

} // namespace arch

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_ARCH_ARCH_H
