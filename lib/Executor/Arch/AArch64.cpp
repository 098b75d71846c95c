//===- AArch64.cpp - The executor on AArch64 ------------------------------===//

#include "Executor/Arch/Arch.h"

#include <sys/auxv.h>
#include <sys/ifunc.h>

using namespace llvm;

namespace outboard {

using detail::CallShape;

const uint16_t arch::ELFMachine = EM_AARCH64;

std::optional<uint64_t> arch::boundValue(const Elf64_Rela &Relocation,
                                         uint64_t Address) {
  switch (ELF64_R_TYPE(Relocation.r_info)) {
  case R_AARCH64_ABS64:
  case R_AARCH64_GLOB_DAT:
  case R_AARCH64_JUMP_SLOT:
    return Address + Relocation.r_addend;
  default:
    return std::nullopt;
  }
}

const arch::ThreadLocalRelocations arch::TLSRelocations = {
    R_AARCH64_TLS_DTPMOD, R_AARCH64_TLS_DTPREL, R_AARCH64_TLS_TPREL,
    R_AARCH64_TLSDESC};

const bool arch::IsStaticTLSAboveThreadPointer = true;

/// libgcc_s exports none here.
void *arch::findCPUFeatureSymbol(StringRef) { return nullptr; }

void *arch::callResolver(void *Resolver) {
  __ifunc_arg_t Capabilities = {sizeof(Capabilities), ::getauxval(AT_HWCAP),
                                ::getauxval(AT_HWCAP2)};
  return reinterpret_cast<void *(*)(uint64_t, const __ifunc_arg_t *)>(Resolver)(
      Capabilities._hwcap | _IFUNC_ARG_HWCAP, &Capabilities);
}

/// This reaches every processor's cache. Another thread may still hold what it
/// had fetched before, but only of code that it was about to run, and memory
/// isn't reused while that can be.
void arch::flushInstructionCache(char *Code, size_t Size) {
  __builtin___clear_cache(Code, Code + Size);
}

uint64_t arch::programCounter(const ucontext_t &Context) {
  return Context.uc_mcontext.pc;
}

uint64_t arch::stackPointer(const ucontext_t &Context) {
  return Context.uc_mcontext.sp;
}

uint64_t arch::undoCall(ucontext_t &Context) {
  uint64_t ReturnAddress = Context.uc_mcontext.regs[30];
  Context.uc_mcontext.pc = ReturnAddress - 4;
  return ReturnAddress;
}

//===----------------------------------------------------------------------===//
// Calling C functions
//===----------------------------------------------------------------------===//

static constexpr unsigned ArgumentRegisters = 8;

namespace {
/// x0 to x7, d0 to d7, and the stack. The assembly below has this layout too.
struct PlacedArguments {
  uint64_t Integers[ArgumentRegisters];
  uint64_t Floats[ArgumentRegisters];
  uint64_t OnStack[CallShape::MaxOnStack];
};
} // namespace

/// Visits the place of each word, in the order of the wire, which has the
/// seventh and eighth integers on the stack. Gives how many really are.
template <typename Arguments, typename Fn>
static unsigned forEachPlace(CallShape Shape, Arguments &Placed, Fn Visit) {
  for (unsigned I = 0; I != Shape.Integers; ++I)
    Visit(Placed.Integers[I]);
  for (unsigned I = 0; I != Shape.Floats; ++I)
    Visit(Placed.Floats[I]);
  unsigned Integers = Shape.Integers, OnStack = 0;
  for (unsigned I = 0; I != Shape.OnStack; ++I)
    Visit(Shape.isSeventhOrEighthInteger(I) ? Placed.Integers[Integers++]
                                            : Placed.OnStack[OnStack++]);
  return OnStack;
}

/// Leaves the two result registers as the first of each kind.
extern "C" [[gnu::visibility("hidden")]] void
outboardCall(PlacedArguments &Placed, uint64_t Callee, uint64_t StackWords);

asm(R"(
  .pushsection .text.outboardCall, "ax", %progbits
  .globl outboardCall
  .hidden outboardCall
  .type outboardCall, %function
  .p2align 2
outboardCall:
  .cfi_startproc
  stp x29, x30, [sp, -32]!
  .cfi_def_cfa_offset 32
  .cfi_offset x29, -32
  .cfi_offset x30, -24
  mov x29, sp
  .cfi_def_cfa_register x29
  str x0, [sp, 16]
  mov x16, x1
  add x2, x2, 1
  lsr x2, x2, 1
  cbz x2, 2f
1:
  add x3, x0, x2, lsl 4
  ldp x4, x5, [x3, 112]
  stp x4, x5, [sp, -16]!
  sub x2, x2, 1
  cbnz x2, 1b
2:
  ldp d0, d1, [x0, 64]
  ldp d2, d3, [x0, 80]
  ldp d4, d5, [x0, 96]
  ldp d6, d7, [x0, 112]
  ldp x6, x7, [x0, 48]
  ldp x4, x5, [x0, 32]
  ldp x2, x3, [x0, 16]
  ldp x0, x1, [x0]
  blr x16
  ldr x1, [x29, 16]
  str x0, [x1]
  str d0, [x1, 64]
  mov sp, x29
  ldp x29, x30, [sp], 32
  .cfi_def_cfa sp, 0
  .cfi_restore x29
  .cfi_restore x30
  ret
  .cfi_endproc
  .size outboardCall, . - outboardCall
  .popsection
)");

uint64_t arch::callFunction(uint64_t Callee, CallShape Shape,
                            const char *Words) {
  PlacedArguments Placed;
  unsigned StackWords = forEachPlace(Shape, Placed, [&](uint64_t &Place) {
    std::memcpy(&Place, std::exchange(Words, Words + sizeof(Place)),
                sizeof(Place));
  });
  outboardCall(Placed, Callee, StackWords);
  return Shape.What == CallShape::ReturnsFloat ? Placed.Floats[0]
                                               : Placed.Integers[0];
}

/// Whether it holds only floating-point values of one kind, which \p Kind has
/// once any has been seen.
static bool isHomogeneous(const CType &Type, CType::Kind &Kind) {
  if (Type.kind() == CType::Struct || Type.kind() == CType::Array)
    return all_of(Type.members(),
                  [&](const CType &Each) { return isHomogeneous(Each, Kind); });
  return Type.kind() >= CType::Float && Type.kind() <= CType::LongDouble &&
         is_contained({CType::Void, Type.kind()},
                      std::exchange(Kind, Type.kind()));
}

static unsigned integerRegistersFor(const CType &Type) {
  if (CType::Kind Kind = CType::Void;
      isHomogeneous(Type, Kind) && Type.size() <= 4 * CType(Kind).size())
    return 0;
  // A larger one goes by its address.
  return (Type.size() > 8 && Type.size() <= 16) || Type.kind() >= CType::Span
             ? 2
             : 1;
}

/// An alignas on the struct itself has no say. libffi 3.4.4 would align the
/// address of a large one as if it were the struct.
size_t arch::argumentAlignment(const CType &Type) {
  if (Type.size() > 16 && integerRegistersFor(Type))
    return alignof(void *);
  size_t Alignment = Type.kind() == CType::Struct ? 1 : Type.alignment();
  for (const CType &Member : Type.members())
    Alignment = std::max(Alignment, Member.alignment());
  return Alignment;
}

static bool needsEvenRegister(const CType &Type) {
  return Type.size() == 16 && arch::argumentAlignment(Type) == 16 &&
         integerRegistersFor(Type) == 2;
}

/// libffi 3.4.4 starts a pair at any register, even if its type is aligned to
/// 16 bytes.
bool arch::mustPadForLibffi(ArrayRef<CType> Before, const CType &Type) {
  if (!needsEvenRegister(Type))
    return false;
  unsigned Next = 0;
  for (const CType &Each : Before)
    Next = alignTo(Next, needsEvenRegister(Each) ? 2 : 1) +
           integerRegistersFor(Each);
  return Next < ArgumentRegisters && Next % 2;
}

bool arch::mustSplitForLibffi(const CType &) { return false; }

//===----------------------------------------------------------------------===//
// Standing in front of other functions
//===----------------------------------------------------------------------===//

extern "C" [[gnu::visibility("hidden")]] void outboardFindSymbol();

[[gnu::used]] static arch::SymbolFinder *Finder __asm__("outboardFinder");

// "hint 34" is BTI's landing pad, which older processors skip.
asm(R"(
  .pushsection .text.outboardFindSymbol, "ax", %progbits
  .globl outboardFindSymbol
  .hidden outboardFindSymbol
  .type outboardFindSymbol, %function
  .p2align 2
outboardFindSymbol:
  .cfi_startproc
  hint 34
  stp x29, x30, [sp, -32]!
  .cfi_def_cfa_offset 32
  .cfi_offset x29, -32
  .cfi_offset x30, -24
  mov x29, sp
  stp x0, x1, [sp, 16]
  mov x2, x30
  adrp x16, outboardFinder
  ldr x16, [x16, :lo12:outboardFinder]
  blr x16
  mov x2, x0
  ldp x0, x1, [sp, 16]
  ldp x29, x30, [sp], 32
  .cfi_def_cfa_offset 0
  .cfi_restore x29
  .cfi_restore x30
  cbnz x2, 1f
  b dlsym
1:
  mov x0, x2
  ret
  .cfi_endproc
  .size outboardFindSymbol, . - outboardFindSymbol
  .popsection
)");

/// LLVM's resolver keeps all of Neon's. It would spoil SVE's whatever was done
/// here, so a function that takes those is never lazy.
arch::ReentryFunction *arch::keepingVectorRegisters(ReentryFunction *Body) {
  return Body;
}

void *arch::inFrontOfDlsym(SymbolFinder *Find) {
  Finder = Find;
  return reinterpret_cast<void *>(outboardFindSymbol);
}

//===----------------------------------------------------------------------===//
// Thunks
//===----------------------------------------------------------------------===//

extern "C" {
/// Takes the ThunkTarget in x18, and saves the argument registers for C++, just
/// below those that the caller has put on the stack.
[[gnu::visibility("hidden")]] void outboardThunkEntry();

/// The result is in x0 and x1. A plain call's is one word, in the first.
[[gnu::visibility("hidden"), gnu::used]] arch::ThunkTarget::Result
outboardForwardCall(const arch::ThunkTarget &Thunk,
                    const PlacedArguments *Saved) {
  if (Thunk.Shape.What == CallShape::Wrapper)
    return Thunk.Owner->forward(
        Thunk,
        {reinterpret_cast<char *>(Saved->Integers[0]), Saved->Integers[1]});

  uint64_t Words[sizeof(PlacedArguments) / sizeof(uint64_t)], *End = Words;
  forEachPlace(Thunk.Shape, *Saved, [&](uint64_t Word) { *End++ = Word; });
  return Thunk.Owner->forward(
      Thunk, {reinterpret_cast<char *>(Words), reinterpret_cast<char *>(End)});
}
}

asm(R"(
  .pushsection .text.outboardThunkEntry, "ax", %progbits
  .globl outboardThunkEntry
  .hidden outboardThunkEntry
  .type outboardThunkEntry, %function
  .p2align 2
outboardThunkEntry:
  .cfi_startproc
  hint 34
  stp x29, x30, [sp, -144]!
  .cfi_def_cfa_offset 144
  .cfi_offset x29, -144
  .cfi_offset x30, -136
  mov x29, sp
  stp x0, x1, [sp, 16]
  stp x2, x3, [sp, 32]
  stp x4, x5, [sp, 48]
  stp x6, x7, [sp, 64]
  stp d0, d1, [sp, 80]
  stp d2, d3, [sp, 96]
  stp d4, d5, [sp, 112]
  stp d6, d7, [sp, 128]
  mov x0, x18
  add x1, sp, 16
  bl outboardForwardCall
  fmov d0, x0
  ldp x29, x30, [sp], 144
  .cfi_def_cfa_offset 0
  .cfi_restore x29
  .cfi_restore x30
  ret
  .cfi_endproc
  .size outboardThunkEntry, . - outboardThunkEntry
  .popsection
)");

void *arch::thunkEntry() {
  return reinterpret_cast<void *>(outboardThunkEntry);
}

void arch::writeThunk(char *Code, size_t Distance) {
  const uint32_t Thunk[] = {
      0x10000012 | uint32_t(Distance / 4 << 5), // adr x18, . + Distance
      0xf9400250,                               // ldr x16, [x18]
      0xd61f0200};                              // br x16
  static_assert(sizeof(Thunk) <= ThunkBytes);
  std::memcpy(Code, Thunk, sizeof(Thunk));
}

} // namespace outboard
