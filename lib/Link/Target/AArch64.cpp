//===- AArch64.cpp - The AArch64 psABI ------------------------------------===//
///
/// \file
/// An instruction has room for only part of an address, so there are about a
/// hundred relocations, each a choice of some bits of some distance. JITLink
/// has edges for a few, and asserts on the instructions that they meet. So here
/// an edge's kind is a row of AArch64Relocations.def, and this file applies
/// them all. Only a plain pointer has JITLink's kind.
///
//===----------------------------------------------------------------------===//

#include "Link/Target/Target.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/ExecutionEngine/JITLink/aarch64.h"

using namespace llvm;
using namespace llvm::ELF;
using namespace llvm::jitlink;
using namespace llvm::support::endian;

namespace outboard {

namespace {
enum class Route : uint8_t { Direct, GOT, PLT, Relaxed };

/// Table is _GLOBAL_OFFSET_TABLE_. Page counts between 4 KiB boundaries,
/// whatever size the kernel's pages are.
enum class Origin : uint8_t { Zero, Place, Page, Table, TablePage };

enum class Field : uint8_t {
  Nothing,
  Data16,
  Data32,
  Data64,
  /// Of adr or adrp.
  Address21,
  /// Of a load or a branch, which can't express the bits below the shift.
  Offset12,
  Offset14,
  Offset19,
  Offset26,
  /// As Offset12, for the value's low twelve bits.
  Low12,
  Move,
  /// These two choose between movz and movn, and between add and sub.
  SignedMove,
  SignedAdd,
};

struct ValueRange {
  int64_t Least, Most;
};

struct Rule {
  uint16_t Type;
  Route Via;
  Origin From;
  Field Into;
  uint8_t Shift;
  ValueRange Allowed;
  const char *Name;
};
} // namespace

static constexpr ValueRange Any = {INT64_MIN, INT64_MAX};
static constexpr ValueRange noSign(unsigned Bits) {
  return {0, (int64_t(1) << Bits) - 1};
}
static constexpr ValueRange withSign(unsigned Bits) {
  return {-noSign(Bits - 1).Most - 1, noSign(Bits - 1).Most};
}
static constexpr ValueRange either(unsigned Bits) {
  return {withSign(Bits).Least, noSign(Bits).Most};
}
/// The psABI has only positive offsets from the thread pointer, but most of a
/// JIT's variables lie below it. Twelve bits then say how much to subtract.
static constexpr ValueRange eitherWay(unsigned Bits) {
  return {-(int64_t(0xfff) << (Bits - 12)), noSign(Bits).Most};
}

static constexpr Rule Rules[] = {
#define RELOCATION(Name, Via, From, Into, Shift, Allowed)                      \
  {R_AARCH64_##Name, Route::Via, Origin::From, Field::Into, Shift,             \
   Allowed,          #Name},
#include "Link/Target/AArch64Relocations.def"
};

/// Past all of JITLink's.
static constexpr Edge::Kind FirstOwnKind = 128;
static_assert(Rules[0].Type == R_AARCH64_ABS64 &&
              FirstOwnKind + std::size(Rules) <= 256);

/// By the type of relocation.
static constexpr auto EdgeKinds = [] {
  std::array<Edge::Kind, R_AARCH64_TLS_DTPREL64 + 1> Kinds{};
  for (size_t Row = 0; Row != std::size(Rules); ++Row)
    Kinds[Rules[Row].Type] =
        Row ? FirstOwnKind + Row : size_t(aarch64::Pointer64);
  return Kinds;
}();

/// Any edge that isn't this file's own passes for a pointer.
static const Rule &ruleOf(Edge::Kind Kind) {
  return Rules[Kind < FirstOwnKind ? 0 : Kind - FirstOwnKind];
}
static const Rule &ruleOf(const Edge &E) { return ruleOf(E.getKind()); }

static const char *nameOfEdge(Edge::Kind Kind) {
  return Kind < FirstOwnKind ? aarch64::getEdgeKindName(Kind)
                             : ruleOf(Kind).Name;
}

static constexpr StringRef ArmSystemDirectories[] = {
    "/usr/lib/aarch64-linux-gnu", "/lib/aarch64-linux-gnu", "/usr/lib64",
    "/lib64"};
static constexpr StringRef ArmLocalDirectories[] = {
    "/usr/local/lib/aarch64-linux-gnu", "/usr/local/lib64"};
static constexpr StringRef ArmGCCDirectories[] = {
    "/usr/lib/gcc/aarch64-linux-gnu", "/usr/lib/gcc/aarch64-redhat-linux",
    "/usr/lib/gcc/aarch64-unknown-linux-gnu",
    "/usr/lib64/gcc/aarch64-suse-linux"};
static constexpr StringRef ArmClangTriples[] = {"aarch64-unknown-linux-gnu",
                                                "aarch64-redhat-linux-gnu"};

static constexpr TargetDescription ArmDescription = {
    .Name = "AArch64",
    .Triple = "aarch64-unknown-linux-gnu",
    .DebianTriple = "aarch64-linux-gnu",
    .Backend = "AArch64",
    .Machine = EM_AARCH64,
    .LongDouble = APFloat::IEEEquad,
    .PageSize = 64 << 10,
    .FixedAddress = 0x400000,
    .CallReach = 128 << 20,
    .RangeAdvice = "rebuild with -fPIC, and without -mcmodel=tiny or "
                   "-mtls-size; or it may be less aligned than that code takes "
                   "it to be",
    .PointerEdge = aarch64::Pointer64,
    .PointerRelocation = R_AARCH64_ABS64,
    .EdgeKindName = nameOfEdge,
    .ImportRelocation = R_AARCH64_GLOB_DAT,
    .CallImportRelocation = R_AARCH64_JUMP_SLOT,
    .ThreadLocalImportRelocation = R_AARCH64_TLS_TPREL64,
    .LargeCommonIndex = SHN_COMMON,
    // stp x29, x30, [sp, -16]!
    .InitPrologue = "\xfd\x7b\xbf\xa9",
    // ldp x29, x30, [sp], 16; ret
    .InitEpilogue = "\xfd\x7b\xc1\xa8\xc0\x03\x5f\xd6",
    .Loader = "ld-linux-aarch64.so.1",
    .SystemDirectories = ArmSystemDirectories,
    .LocalDirectories = ArmLocalDirectories,
    .GCCDirectories = ArmGCCDirectories,
    .ClangTriples = ArmClangTriples,
    .ClangArchitecture = "aarch64",
};

namespace {
class AArch64 final : public Target {
public:
  constexpr AArch64() : Target(ArmDescription) {}

  RelocationInfo describe(uint32_t Relocation) const override;
  bool needsLowAddress(const Edge &E) const override {
    const Rule &How = ruleOf(E);
    return How.From == Origin::Zero && How.Allowed.Most <= UINT32_MAX &&
           !isThreadLocalAccess(E);
  }
  bool needsNearAddress(const Edge &E) const override {
    const Rule &How = ruleOf(E);
    return needsLowAddress(E) ||
           (How.Via == Route::Direct && How.From != Origin::Zero &&
            How.Allowed.Most <= UINT32_MAX);
  }
  bool takesSize(const Edge &) const override { return false; }
  bool applyFixup(LinkGraph &G, Block &B, const Edge &E) const override;
  const Edge *applyOwnFixups(LinkGraph &G, Block &B) const override;

  bool isThreadLocalAccess(const Edge &E) const override {
    return ruleOf(E).Type >= R_AARCH64_TLSGD_ADR_PREL21;
  }
  const Edge *relaxThreadLocals(LinkGraph &G, Block &B) const override;

  void routeThroughTable(LinkGraph &G, Block &B,
                         OffsetTable &Table) const override;
  bool countsFromTable(const Edge &E) const override {
    return ruleOf(E).From >= Origin::Table;
  }
  void resolveOffsetsFromTable(Block &B, uint64_t Start) const override;

  Block &createJump(LinkGraph &G, Section &Code,
                    Symbol &Pointer) const override;
  Block &createForwarder(LinkGraph &G, Section &Code, unsigned Given,
                         unsigned Total, Symbol &Last,
                         Symbol &Callee) const override;
  bool isCall(const Edge &E) const override {
    return ruleOf(E).Into == Field::Offset26;
  }
  Block &createLongJump(LinkGraph &G, Section &Code, Symbol &Destination,
                        int64_t Addend) const override;
};
} // namespace

const Target &getAArch64Target() {
  static constexpr AArch64 Instance;
  return Instance;
}

//===----------------------------------------------------------------------===//
// Relocations
//===----------------------------------------------------------------------===//

static constexpr size_t InstructionSize = 4;

RelocationInfo AArch64::describe(uint32_t Relocation) const {
  if (Relocation >= EdgeKinds.size() || !EdgeKinds[Relocation])
    return {};
  Field Into = ruleOf(EdgeKinds[Relocation]).Into;
  // A call is not plain, since it may need a thunk.
  return {.EdgeKind = EdgeKinds[Relocation],
          .Size = uint8_t(Into == Field::Data64   ? 8
                          : Into == Field::Data16 ? 2
                                                  : 4),
          .IsPlain = is_contained({R_AARCH64_ABS64, R_AARCH64_PREL32,
                                   R_AARCH64_ADR_PREL_PG_HI21,
                                   R_AARCH64_ADD_ABS_LO12_NC},
                                  Relocation)};
}

static uint64_t pageOf(uint64_t Address) { return alignDown(Address, 4096); }

static void setBits(char *Instruction, unsigned First, unsigned Count,
                    uint64_t Value) {
  uint32_t Mask = maskTrailingOnes<uint32_t>(Count) << First;
  write32le(Instruction,
            (read32le(Instruction) & ~Mask) | ((Value << First) & Mask));
}

bool AArch64::applyFixup(LinkGraph &G, Block &B, const Edge &E) const {
  const Rule &How = ruleOf(E);
  uint64_t Place = B.getFixupAddress(E).getValue();
  uint64_t To = E.getTarget().getAddress().getValue() + E.getAddend();
  int64_t Value = How.From == Origin::Place  ? To - Place
                  : How.From == Origin::Page ? pageOf(To) - pageOf(Place)
                                             : To;
  bool IsScaled = How.Into >= Field::Offset12 && How.Into <= Field::Low12;
  if (Value < How.Allowed.Least || Value > How.Allowed.Most ||
      (IsScaled && Value % (1 << How.Shift)))
    return false;

  char *At = B.getMutableContent(G).data() + E.getOffset();
  int64_t Bits = Value >> How.Shift;
  switch (How.Into) {
  case Field::Nothing:
    break;
  case Field::Data16:
    write16le(At, Bits);
    break;
  case Field::Data32:
    write32le(At, Bits);
    break;
  case Field::Data64:
    write64le(At, Bits);
    break;
  case Field::Address21:
    setBits(At, 29, 2, Bits);
    setBits(At, 5, 19, Bits >> 2);
    break;
  case Field::Offset12:
    setBits(At, 10, 12, Bits);
    break;
  case Field::Offset14:
    setBits(At, 5, 14, Bits);
    break;
  case Field::Offset19:
    setBits(At, 5, 19, Bits);
    break;
  case Field::Offset26:
    setBits(At, 0, 26, Bits);
    break;
  case Field::Low12:
    setBits(At, 10, 12, (Value & 0xfff) >> How.Shift);
    break;
  case Field::Move:
    setBits(At, 5, 16, Bits);
    break;
  case Field::SignedMove:
    // A movk has bit 29 set, and stays one.
    if (!(read32le(At) >> 29 & 1)) {
      setBits(At, 30, 1, Bits >= 0);
      Bits = Bits < 0 ? ~Bits : Bits;
    }
    setBits(At, 5, 16, Bits);
    break;
  case Field::SignedAdd:
    setBits(At, 30, 1, Bits < 0);
    setBits(At, 10, 12, std::abs(Bits));
    break;
  }
  return true;
}

const Edge *AArch64::applyOwnFixups(LinkGraph &G, Block &B) const {
  for (Edge &E : B.edges()) {
    if (E.getKind() < FirstOwnKind)
      continue;
    if (!applyFixup(G, B, E))
      return &E;
    E.setKind(Edge::KeepAlive);
  }
  return nullptr;
}

//===----------------------------------------------------------------------===//
// Thread-local storage
//===----------------------------------------------------------------------===//

static constexpr uint32_t Nop = 0xd503201f;

/// `bl __tls_get_addr; nop` has only to add the thread pointer to x0.
static bool relaxCallAfter(LinkGraph &G, Block &B, const Edge &E, Edge *Call) {
  size_t Start = E.getOffset() + InstructionSize;
  if (!Call || ruleOf(*Call).Type != R_AARCH64_CALL26 ||
      Call->getOffset() != Start || Start + 2 * InstructionSize > B.getSize())
    return false;
  char *Code = B.getMutableContent(G).data() + Start;
  if (read32le(Code + InstructionSize) != Nop)
    return false;
  write32le(Code, 0xd53bd041);                   // mrs x1, tpidr_el0
  write32le(Code + InstructionSize, 0x8b000020); // add x0, x1, x0
  *Call = Edge(Edge::KeepAlive, 0, E.getTarget(), 0);
  return true;
}

const Edge *AArch64::relaxThreadLocals(LinkGraph &G, Block &B) const {
  constexpr uint32_t MoveHigh = 0xd2a00000; // movz x0, 0, lsl 16
  constexpr uint32_t MoveLow = 0xf2800000;  // movk x0, 0
  for (auto E = B.edges().begin(), End = B.edges().end(); E != End; ++E) {
    const Rule &How = ruleOf(*E);
    if (How.Via != Route::Relaxed)
      continue;
    // The page may be in any register, so the offset is loaded through it.
    if (How.Type == R_AARCH64_TLSGD_ADR_PAGE21) {
      E->setKind(EdgeKinds[R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21]);
      continue;
    }
    char *At = B.getMutableContent(G).data() + E->getOffset();
    if (How.Type == R_AARCH64_TLSGD_ADD_LO12_NC) {
      E->setKind(EdgeKinds[R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC]);
      setBits(At, 10, 22, 0xf9400000 >> 10); // ldr, with the same registers
      if (!relaxCallAfter(G, B, *E, E + 1 == End ? nullptr : &E[1]))
        return &*E;
      continue;
    }
    write32le(At, How.Into == Field::SignedMove ? MoveHigh
                  : How.Into == Field::Move     ? MoveLow
                                                : Nop);
  }
  return nullptr;
}

//===----------------------------------------------------------------------===//
// The GOT, the PLT and stubs
//===----------------------------------------------------------------------===//

void AArch64::routeThroughTable(LinkGraph &, Block &B,
                                OffsetTable &Table) const {
  for (Edge &E : B.edges()) {
    const Rule &How = ruleOf(E);
    if (How.Via == Route::PLT && !E.getTarget().isDefined()) {
      E.setTarget(Table.jumpTo(E.getTarget()));
    } else if (How.Via == Route::GOT) {
      // In an instruction, the addend belongs to what the entry holds.
      int64_t Addend = How.Into == Field::Data32 ? 0 : E.getAddend();
      E.setTarget(Table.pointerTo(E.getTarget(), Addend));
      E.setAddend(E.getAddend() - Addend);
    }
  }
}

void AArch64::resolveOffsetsFromTable(Block &B, uint64_t Start) const {
  for (Edge &E : B.edges())
    if (countsFromTable(E))
      E.setAddend(E.getAddend() -
                  (ruleOf(E).From == Origin::Table ? Start : pageOf(Start)));
}

/// Any call may spoil x16, and BTI lets a jump through it land as a call does.
static constexpr uint32_t JumpToX16 = 0xd61f0200;

static Block &createCode(LinkGraph &G, Section &Code,
                         ArrayRef<uint32_t> Words) {
  Block &B = G.createMutableContentBlock(Code, Words.size() * InstructionSize,
                                         orc::ExecutorAddr(), 8, 0);
  for (auto [Index, Word] : enumerate(Words))
    write32le(&B.getAlreadyMutableContent()[Index * InstructionSize], Word);
  return B;
}

/// ldr xN, . + Distance
static uint32_t loadLiteral(unsigned Register, unsigned Distance) {
  return 0x58000000 | Distance / InstructionSize << 5 | Register;
}

Block &AArch64::createJump(LinkGraph &G, Section &Code, Symbol &Pointer) const {
  // adrp x16, Pointer; ldr x16, [x16, :lo12:Pointer]
  Block &B = createCode(G, Code, {0x90000010, 0xf9400210, JumpToX16});
  B.addEdge(EdgeKinds[R_AARCH64_ADR_PREL_PG_HI21], 0, Pointer, 0);
  B.addEdge(EdgeKinds[R_AARCH64_LDST64_ABS_LO12_NC], InstructionSize, Pointer,
            0);
  return B;
}

Block &AArch64::createLongJump(LinkGraph &G, Section &Code, Symbol &Destination,
                               int64_t Addend) const {
  Block &B = createCode(G, Code, {loadLiteral(16, 8), JumpToX16, 0, 0});
  B.addEdge(PointerEdge, 8, Destination, Addend);
  return B;
}

Block &AArch64::createForwarder(LinkGraph &G, Section &Code, unsigned Given,
                                unsigned Total, Symbol &Last,
                                Symbol &Callee) const {
  SmallVector<uint32_t> Words;
  for (unsigned Register = Given; Register != Total - 1; ++Register)
    Words.push_back(0xd2800000 | Register); // mov xN, 0
  append_values(Words, loadLiteral(Total - 1, 12), loadLiteral(16, 16),
                JumpToX16, 0U, 0U, 0U, 0U);
  Block &B = createCode(G, Code, Words);
  B.addEdge(PointerEdge, B.getSize() - 16, Last, 0);
  B.addEdge(PointerEdge, B.getSize() - 8, Callee, 0);
  return B;
}

} // namespace outboard
