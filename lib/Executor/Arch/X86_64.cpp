//===- X86_64.cpp - The executor on x86-64 --------------------------------===//

#include "Executor/Arch/Arch.h"

using namespace llvm;

namespace outboard {

using detail::CallShape;

const uint16_t arch::ELFMachine = EM_X86_64;

std::optional<uint64_t> arch::boundValue(const Elf64_Rela &Relocation,
                                         uint64_t Address) {
  switch (ELF64_R_TYPE(Relocation.r_info)) {
  case R_X86_64_64:
    return Address + Relocation.r_addend;
  // These ignore the addend, in which -z mark-plt keeps something else.
  case R_X86_64_GLOB_DAT:
  case R_X86_64_JUMP_SLOT:
    return Address;
  default:
    return std::nullopt;
  }
}

const arch::ThreadLocalRelocations arch::TLSRelocations = {
    R_X86_64_DTPMOD64, R_X86_64_DTPOFF64, R_X86_64_TPOFF64, R_X86_64_TLSDESC};

const bool arch::IsStaticTLSAboveThreadPointer = false;

using CPUModel = std::array<uint32_t, 4>;
extern "C"
    [[gnu::visibility("hidden")]] CPUModel OwnModel __asm__("__cpu_model");
extern "C" [[gnu::visibility("hidden")]] std::array<uint32_t, 3>
    OwnFeatures __asm__("__cpu_features2");

void *arch::findCPUFeatureSymbol(llvm::StringRef Name) {
  // Code takes it to be within 32-bit reach. The executable isn't, but the main
  // thread's storage lies beside libc.
  static thread_local CPUModel Model;
  Model = OwnModel;
  if (Name == "__cpu_model")
    return &Model;
  // Newer compilers know of more features, which then read as missing.
  static thread_local std::array<uint32_t, 8> Features;
  copy(OwnFeatures, Features.begin());
  if (Name == "__cpu_features2")
    return &Features;
  return reinterpret_cast<void *>(+[] { return 0; }); // __cpu_indicator_init
}

void *arch::callResolver(void *Resolver) {
  return reinterpret_cast<void *(*)()>(Resolver)();
}

/// The processor keeps its caches coherent by itself.
void arch::flushInstructionCache(char *, size_t) {}

uint64_t arch::programCounter(const ucontext_t &Context) {
  return Context.uc_mcontext.gregs[REG_RIP];
}

uint64_t arch::stackPointer(const ucontext_t &Context) {
  return Context.uc_mcontext.gregs[REG_RSP];
}

uint64_t arch::undoCall(ucontext_t &Context) {
  uint64_t ReturnAddress =
      *reinterpret_cast<const uint64_t *>(stackPointer(Context));
  Context.uc_mcontext.gregs[REG_RIP] = ReturnAddress - 1;
  Context.uc_mcontext.gregs[REG_RSP] += sizeof(ReturnAddress);
  return ReturnAddress;
}

//===----------------------------------------------------------------------===//
// Calling C functions
//===----------------------------------------------------------------------===//

namespace {
/// In rax and xmm0.
struct ResultRegisters {
  uint64_t Integer;
  double Float;
};

/// A C function ignores the registers and the stack that it has no parameters
/// for. So one type of pointer can call them all: it fills every argument
/// register, passes the stack's words as one structure, and returns both result
/// registers. It is variadic so that printf() and its like work too.
using AnyFunction = ResultRegisters(...);
} // namespace

template <typename T, size_t Size>
static std::array<T, Size> takeWords(const char *&Next, unsigned Count) {
  std::array<T, Size> Words{};
  for (unsigned I = 0; I != Count; ++I, Next += sizeof(T))
    std::memcpy(&Words[I], Next, sizeof(T));
  return Words;
}

uint64_t arch::callFunction(uint64_t Callee, CallShape Shape,
                            const char *Words) {
  auto I = takeWords<uint64_t, CallShape::MaxIntegers>(Words, Shape.Integers);
  auto F = takeWords<double, CallShape::MaxFloats>(Words, Shape.Floats);
  auto Call = [&](const auto &...Stack) {
    return reinterpret_cast<AnyFunction *>(Callee)(
        I[0], I[1], I[2], I[3], I[4], I[5], F[0], F[1], F[2], F[3], F[4], F[5],
        F[6], F[7], Stack...);
  };
  ResultRegisters Result =
      Shape.OnStack ? Call(takeWords<uint64_t, CallShape::MaxOnStack>(
                          Words, Shape.OnStack))
                    : Call();
  return Shape.What == CallShape::ReturnsFloat ? detail::toWord(Result.Float)
                                               : Result.Integer;
}

size_t arch::argumentAlignment(const CType &Type) { return Type.alignment(); }

bool arch::mustPadForLibffi(ArrayRef<CType>, const CType &) { return false; }

/// Has a bit for each word that holds something other than float or double.
static unsigned integerWords(const CType &Type, size_t Offset) {
  unsigned Words = 0;
  if (Type.kind() == CType::Struct)
    for (auto [Index, Member] : enumerate(Type.members()))
      Words |= integerWords(Member, Offset + Type.offsetOf(Index));
  else if (Type.kind() == CType::Array)
    for (size_t At = 0; At != Type.size(); At += Type.members()[0].size())
      Words |= integerWords(Type.members()[0], Offset + At);
  else if (Type.kind() != CType::Float && Type.kind() != CType::Double)
    Words = 1 << Offset / 8 | 1 << (Offset + Type.size() - 1) / 8;
  return Words;
}

/// libffi 3.4.4 copies the whole of such a struct to its first word's register.
/// If that is the last for integers, the rest lands on an argument in xmm0.
bool arch::mustSplitForLibffi(const CType &Type) {
  return Type.size() > 8 && Type.size() <= 16 && integerWords(Type, 0) == 1;
}

//===----------------------------------------------------------------------===//
// Standing in front of other functions
//===----------------------------------------------------------------------===//

extern "C" {
[[gnu::visibility("hidden")]] arch::ReentryFunction outboardReenter;
[[gnu::visibility("hidden")]] void outboardFindSymbol();
}

[[gnu::used]] static arch::ReentryFunction *
    ReentryBody __asm__("outboardReentryBody");
[[gnu::used]] static arch::SymbolFinder *Finder __asm__("outboardFinder");

// 0x46 asks for the state of SSE and AVX, and the top of AVX-512's first
// sixteen registers, which end by byte 1664. The header at 512 must start as
// zeros.
asm(R"(
  .pushsection .text.outboardReenter, "ax", @progbits
  .globl outboardReenter, outboardFindSymbol
  .hidden outboardReenter, outboardFindSymbol
  .type outboardReenter, @function
outboardReenter:
  .cfi_startproc
  push %rbp
  .cfi_adjust_cfa_offset 8
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  sub $1664, %rsp
  and $-64, %rsp
  xor %edx, %edx
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  mov %rdx, 512 + 8 * \n(%rsp)
  .endr
  mov $0x46, %eax
  xsave (%rsp)
  call *outboardReentryBody(%rip)
  mov %rax, %rcx
  xor %edx, %edx
  mov $0x46, %eax
  xrstor (%rsp)
  mov %rcx, %rax
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc
  .size outboardReenter, . - outboardReenter

  .type outboardFindSymbol, @function
outboardFindSymbol:
  .cfi_startproc
  mov (%rsp), %rdx
  sub $24, %rsp
  .cfi_adjust_cfa_offset 24
  mov %rdi, 0(%rsp)
  mov %rsi, 8(%rsp)
  call *outboardFinder(%rip)
  mov 0(%rsp), %rdi
  mov 8(%rsp), %rsi
  add $24, %rsp
  .cfi_adjust_cfa_offset -24
  test %rax, %rax
  jz dlsym@PLT
  ret
  .cfi_endproc
  .size outboardFindSymbol, . - outboardFindSymbol
  .popsection
)");

arch::ReentryFunction *arch::keepingVectorRegisters(ReentryFunction *Body) {
  [[maybe_unused]] static const bool IsSet = (ReentryBody = Body);
  // LLVM's resolver, which calls this, keeps the low 128 bits.
  return __builtin_cpu_supports("avx") ? outboardReenter : Body;
}

void *arch::inFrontOfDlsym(SymbolFinder *Find) {
  Finder = Find;
  return reinterpret_cast<void *>(outboardFindSymbol);
}

//===----------------------------------------------------------------------===//
// Thunks
//===----------------------------------------------------------------------===//

namespace {
/// The stack, as outboardThunkEntry leaves it.
struct SavedArguments {
  uint64_t Integers[CallShape::MaxIntegers];
  uint64_t Floats[CallShape::MaxFloats];
  uint64_t Padding, ReturnAddress;
  uint64_t OnStack[CallShape::MaxOnStack];
};
} // namespace

extern "C" {
/// Takes the ThunkTarget in r10, and saves the argument registers for C++.
[[gnu::visibility("hidden")]] void outboardThunkEntry();

/// The result is in rax and rdx. A plain call's is one word, in the first.
[[gnu::visibility("hidden"), gnu::used]] arch::ThunkTarget::Result
outboardForwardCall(const arch::ThunkTarget &Thunk,
                    const SavedArguments *Saved) {
  CallShape Shape = Thunk.Shape;
  if (Shape.What == CallShape::Wrapper)
    return Thunk.Owner->forward(
        Thunk,
        {reinterpret_cast<char *>(Saved->Integers[0]), Saved->Integers[1]});

  uint64_t Words[sizeof(SavedArguments) / sizeof(uint64_t)];
  uint64_t *End = std::copy_n(Saved->Integers, Shape.Integers, Words);
  End = std::copy_n(Saved->Floats, Shape.Floats, End);
  End = std::copy_n(Saved->OnStack, Shape.OnStack, End);
  return Thunk.Owner->forward(
      Thunk, {reinterpret_cast<char *>(Words), reinterpret_cast<char *>(End)});
}
}

asm(R"(
  .pushsection .text.outboardThunkEntry, "ax", @progbits
  .globl outboardThunkEntry
  .hidden outboardThunkEntry
  .type outboardThunkEntry, @function
outboardThunkEntry:
  .cfi_startproc
  sub $120, %rsp
  .cfi_adjust_cfa_offset 120
  mov %rdi, 0(%rsp)
  mov %rsi, 8(%rsp)
  mov %rdx, 16(%rsp)
  mov %rcx, 24(%rsp)
  mov %r8, 32(%rsp)
  mov %r9, 40(%rsp)
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  movq %xmm\n, 48 + 8 * \n(%rsp)
  .endr
  mov %r10, %rdi
  mov %rsp, %rsi
  call outboardForwardCall
  movq %rax, %xmm0
  add $120, %rsp
  .cfi_adjust_cfa_offset -120
  ret
  .cfi_endproc
  .size outboardThunkEntry, . - outboardThunkEntry
  .popsection
)");

void *arch::thunkEntry() {
  return reinterpret_cast<void *>(outboardThunkEntry);
}

void arch::writeThunk(char *Code, size_t Distance) {
  struct [[gnu::packed]] {
    uint8_t Lea[3] = {0x4c, 0x8d, 0x15}; // lea Target(%rip), %r10
    uint32_t Target;
    uint8_t Jump[3] = {0x41, 0xff, 0x22}; // jmp *(%r10)
  } Thunk;
  static_assert(sizeof(Thunk) <= ThunkBytes);
  Thunk.Target = Distance - sizeof(Thunk.Lea) - sizeof(Thunk.Target);
  std::memcpy(Code, &Thunk, sizeof(Thunk));
}

} // namespace outboard
