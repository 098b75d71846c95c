//===- Arch.h - What differs between architectures --------------*- C++ -*-===//
///
/// \file
/// An executor runs only its own architecture, so the build compiles one of the
/// files beside this one; see cmake/OutboardArchitecture.cmake.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_EXECUTOR_ARCH_ARCH_H
#define OUTBOARD_EXECUTOR_ARCH_ARCH_H

#include "outboard/CType.h"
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

/// Otherwise it lies between the thread pointer and the thread's stack.
extern const bool IsStaticTLSAboveThreadPointer;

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

/// What decides the place of an argument of this type.
size_t argumentAlignment(const CType &Type);

/// Whether libffi must be told of an unused word, between the parameters
/// \p Before and the next.
bool mustPadForLibffi(llvm::ArrayRef<CType> Before, const CType &Type);

/// Whether, if it goes in registers, \p Type must be given to ffi_call() as an
/// integer word and a floating-point one.
bool mustSplitForLibffi(const CType &Type);

/// Gives a function like service::Reenter, which keeps every vector register
/// whole and leaves the rest to \p Body. Every call must give the same one.
using ReentryFunction = void *(void *Callee, void *Argument);
ReentryFunction *keepingVectorRegisters(ReentryFunction *Body);

/// Gives a function like dlsym(), which tries \p Find first. dlsym() goes by
/// its return address, so that is then left as it was. Every call must give the
/// same one.
using SymbolFinder = void *(void *Handle, const char *Name, void *Caller);
void *inFrontOfDlsym(SymbolFinder *Find);

/// Writes a C function that jumps through the word \p Distance bytes after it,
/// with that word's address in the static chain register. That is how libffi
/// takes a closure, and how thunkEntry() takes a ThunkTarget.
void writeThunk(char *Code, size_t Distance);
/// The room that one takes, and that it has from that word on.
inline constexpr size_t ThunkBytes = 32;

/// What a thunk for a plain call stands for.
struct ThunkTarget {
  using Result = llvm::orc::shared::CWrapperFunctionBuffer;

  class Handler {
  public:
    /// Gets a wrapper function's bytes, or else the words that Shape counts,
    /// and then the first word of its result is the thunk's.
    virtual Result forward(const ThunkTarget &Thunk,
                           llvm::ArrayRef<char> Arguments) = 0;

  protected:
    ~Handler() = default;
  };

  /// Must be thunkEntry().
  void *Entry;
  Handler *Owner;
  uint64_t Tag;
  detail::CallShape Shape;
};

void *thunkEntry();

} // namespace arch

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_ARCH_ARCH_H
