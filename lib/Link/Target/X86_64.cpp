//===- X86_64.cpp - The x86-64 psABI --------------------------------------===//

#include "Link/Target/Target.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/ExecutionEngine/JITLink/x86_64.h"

using namespace llvm;
using namespace llvm::ELF;
using namespace llvm::jitlink;

namespace outboard {

static constexpr size_t FieldSize = 4;

static constexpr StringRef X86Families[] = {".ltext", ".lrodata", ".ldata",
                                            ".lbss"};
static constexpr StringRef X86LargeSections[] = {".lrodata", ".ldata", ".lbss"};
static constexpr StringRef X86SystemDirectories[] = {
    "/usr/lib/x86_64-linux-gnu", "/lib/x86_64-linux-gnu", "/usr/lib64",
    "/lib64"};
static constexpr StringRef X86LocalDirectories[] = {
    "/usr/local/lib/x86_64-linux-gnu", "/usr/local/lib64"};
static constexpr StringRef X86GCCDirectories[] = {
    "/usr/lib/gcc/x86_64-linux-gnu", "/usr/lib/gcc/x86_64-redhat-linux",
    "/usr/lib/gcc/x86_64-pc-linux-gnu", "/usr/lib64/gcc/x86_64-suse-linux"};
static constexpr StringRef X86ClangTriples[] = {"x86_64-pc-linux-gnu",
                                                "x86_64-unknown-linux-gnu",
                                                "x86_64-redhat-linux-gnu"};

static constexpr TargetDescription X86Description = {
    .Name = "x86-64",
    .Triple = "x86_64-unknown-linux-gnu",
    .DebianTriple = "x86_64-linux-gnu",
    .Backend = "X86",
    .Machine = EM_X86_64,
    .LongDouble = APFloat::x87DoubleExtended,
    .PageSize = 4096,
    .FixedAddress = 0x400000,
    .RangeAdvice = "rebuild with -fPIC, and with -mcmodel=medium if there is "
                   "more than 2 GiB of data",
    .PointerEdge = x86_64::Pointer64,
    .PointerRelocation = R_X86_64_64,
    .EdgeKindName = x86_64::getEdgeKindName,
    .ImportRelocation = R_X86_64_GLOB_DAT,
    .CallImportRelocation = R_X86_64_JUMP_SLOT,
    .ThreadLocalImportRelocation = R_X86_64_TPOFF64,
    .SectionFamilies = X86Families,
    .LargeSections = X86LargeSections,
    .LargeCommonIndex = 0xff02, // SHN_X86_64_LCOMMON
    .LargeCommonSection = ".lbss",
    .InitPrologue = "\x50",     // push %rax
    .InitEpilogue = "\x58\xc3", // pop %rax; ret
    .Loader = "ld-linux-x86-64.so.2",
    .SystemDirectories = X86SystemDirectories,
    .LocalDirectories = X86LocalDirectories,
    .GCCDirectories = X86GCCDirectories,
    .ClangTriples = X86ClangTriples,
    .ClangArchitecture = "x86_64",
};

namespace {
/// Edges that relaxThreadLocals() replaces, with the addends that their
/// relocations had.
enum ThreadLocalEdge : Edge::Kind {
  GeneralDynamic = x86_64::FirstPlatformRelocation,
  LocalDynamic,
  InitialExec,
  /// In an instruction with one of APX's prefixes, which is left as it is.
  ExtendedInitialExec,
  LocalExec32,
  LocalExec64,
  TLSDescriptor,
  ExtendedTLSDescriptor,
  TLSDescriptorCall,
};

/// APX's relocations that LLVM doesn't name.
enum : uint32_t {
  Code5GOTPCRELX = 46,
  Code5GOTTPOFF = 47,
  Code5TLSDESC = 48,
  Code6GOTPCRELX = 49,
  Code6TLSDESC = 51,
};

class X86_64 final : public Target { // NOLINT(readability-identifier-naming)
public:
  constexpr X86_64() : Target(X86Description) {}

  RelocationInfo describe(uint32_t Relocation) const override;
  bool needsLowAddress(const Edge &E) const override {
    return E.getKind() == x86_64::Pointer32 ||
           E.getKind() == x86_64::Pointer32Signed;
  }
  bool needsNearAddress(const Edge &E) const override {
    return needsLowAddress(E) || E.getKind() == x86_64::Delta32;
  }
  bool takesSize(const Edge &E) const override {
    return E.getKind() == x86_64::Size32 || E.getKind() == x86_64::Size64;
  }
  bool applyFixup(LinkGraph &G, Block &B, const Edge &E) const override {
    return !countsFromTable(E) &&
           !errorToBool(x86_64::applyFixup(G, B, E, nullptr));
  }

  bool isThreadLocalAccess(const Edge &E) const override {
    return E.getKind() >= GeneralDynamic;
  }
  const Edge *relaxThreadLocals(LinkGraph &G, Block &B) const override;

  void routeThroughTable(LinkGraph &G, Block &B,
                         OffsetTable &Table) const override;
  bool countsFromTable(const Edge &E) const override {
    return E.getKind() == x86_64::Delta64FromGOT;
  }
  void resolveOffsetsFromTable(Block &B, uint64_t Origin) const override;

  Block &createJump(LinkGraph &G, Section &Code,
                    Symbol &Pointer) const override {
    return x86_64::createPointerJumpStubBlock(G, Code, Pointer);
  }
  Block &createForwarder(LinkGraph &G, Section &Code, unsigned Given,
                         unsigned Total, Symbol &Last,
                         Symbol &Callee) const override;
};
} // namespace

const Target &getX86_64Target() {
  static constexpr X86_64 Instance;
  return Instance;
}

//===----------------------------------------------------------------------===//
// Relocations
//===----------------------------------------------------------------------===//

static constexpr RelocationInfo describeType(uint32_t Relocation) {
  using namespace x86_64;
  switch (Relocation) {
  case R_X86_64_64:
    return {.EdgeKind = Pointer64, .Size = 8, .IsPlain = true};
  case R_X86_64_32:
    return {Pointer32, 4};
  case R_X86_64_32S:
    return {Pointer32Signed, 4};
  case R_X86_64_16:
    return {Pointer16, 2};
  case R_X86_64_8:
    return {Pointer8, 1};
  case R_X86_64_PC64:
    return {Delta64, 8};
  case R_X86_64_GOTPC64:
    return {Delta64, 8, 0, true};
  case R_X86_64_PC32:
    return {.EdgeKind = Delta32, .Size = 4, .IsPlain = true};
  case R_X86_64_GOTPC32:
    return {Delta32, 4, 0, true};
  case R_X86_64_PC16:
    return {Delta16, 2};
  case R_X86_64_PC8:
    return {Delta8, 1};
  case R_X86_64_PLT32:
    return {.EdgeKind = BranchPCRel32, .Size = 4, .Bias = 4, .IsPlain = true};
  case R_X86_64_SIZE64:
    return {Size64, 8};
  case R_X86_64_SIZE32:
    return {Size32, 4};
  case R_X86_64_GOTPCREL:
  case R_X86_64_CODE_4_GOTPCRELX:
  case Code5GOTPCRELX:
  case Code6GOTPCRELX:
    return {RequestGOTAndTransformToDelta32, 4};
  case R_X86_64_GOTPCRELX:
  case R_X86_64_REX_GOTPCRELX:
    return {RequestGOTAndTransformToPCRel32GOTLoadRelaxable, 4, 4};
  case R_X86_64_GOTPCREL64:
    return {RequestGOTAndTransformToDelta64, 8};
  case R_X86_64_GOT64:
  case R_X86_64_GOTPLT64:
    return {RequestGOTAndTransformToDelta64FromGOT, 8};
  case R_X86_64_GOTOFF64:
  case R_X86_64_PLTOFF64:
    return {Delta64FromGOT, 8};
  case R_X86_64_TLSGD:
    return {GeneralDynamic, 4};
  case R_X86_64_TLSLD:
    return {LocalDynamic, 4};
  case R_X86_64_GOTTPOFF:
    return {InitialExec, 4};
  case R_X86_64_CODE_4_GOTTPOFF:
  case Code5GOTTPOFF:
  case R_X86_64_CODE_6_GOTTPOFF:
    return {ExtendedInitialExec, 4};
  case R_X86_64_TPOFF32:
  case R_X86_64_DTPOFF32:
    return {LocalExec32, 4};
  case R_X86_64_TPOFF64:
  case R_X86_64_DTPOFF64:
    return {LocalExec64, 8};
  case R_X86_64_GOTPC32_TLSDESC:
    return {TLSDescriptor, 4};
  case R_X86_64_CODE_4_GOTPC32_TLSDESC:
  case Code5TLSDESC:
  case Code6TLSDESC:
    return {ExtendedTLSDescriptor, 4};
  case R_X86_64_TLSDESC_CALL:
    return {TLSDescriptorCall, 2};
  default:
    return {};
  }
}

RelocationInfo X86_64::describe(uint32_t Relocation) const {
  // The switch's jump would be mispredicted about as often as not.
  static constexpr auto Table = [] {
    std::array<RelocationInfo, Code6TLSDESC + 1> All;
    for (uint32_t Type = 0; Type != All.size(); ++Type)
      All[Type] = describeType(Type);
    return All;
  }();
  return Relocation < Table.size() ? Table[Relocation] : RelocationInfo();
}

//===----------------------------------------------------------------------===//
// Thread-local storage
//===----------------------------------------------------------------------===//

namespace {
/// Code that calls __tls_get_addr: Before, the variable's field, After, and
/// then the rest of Size bytes, among which is the field for the function.
struct CallSequence {
  Edge::Kind Kind;
  StringRef Before;
  StringRef After;
  size_t Size;
};
} // namespace

static constexpr StringRef LoadArgument = "\x48\x8d\x3d"; // lea x(%rip), %rdi
static constexpr StringRef PaddedLoadArgument = "\x66\x48\x8d\x3d";

static constexpr CallSequence CallSequences[] = {
    {GeneralDynamic, PaddedLoadArgument, "\x66\x66\x48\xe8",
     16}, // Via the PLT.
    {GeneralDynamic, PaddedLoadArgument, "\x66\x48\xff\x15",
     16},                                           // Via the GOT.
    {GeneralDynamic, LoadArgument, "\x48\xb8", 22}, // The large code model.
    {LocalDynamic, LoadArgument, "\xe8", 12},
    {LocalDynamic, LoadArgument, "\xff\x15", 13},
    {LocalDynamic, LoadArgument, "\x48\xb8", 22},
};

/// mov %fs:0, %rax
static constexpr uint8_t LoadThreadPointer[] = {0x64, 0x48, 0x8b, 0x04, 0x25,
                                                0,    0,    0,    0};
/// lea offset(%rax), %rax
static constexpr uint8_t AddOffset[] = {0x48, 0x8d, 0x80, 0, 0, 0, 0};

/// Fills Code with as few instructions that do nothing as it can.
static void fillWithNops(MutableArrayRef<char> Code) {
  constexpr size_t LongestFast = 4;
  for (; !Code.empty();
       Code = Code.drop_front(std::min(Code.size(), LongestFast))) {
    MutableArrayRef<char> Nop = Code.take_front(LongestFast);
    fill(Nop, '\x66');
    Nop.back() = '\x90';
  }
}

/// Turns an edge that was relative to the end of its field into the offset.
static void makeLocalExec(Edge &E) {
  E.setKind(x86_64::Pointer32Signed);
  E.setAddend(uint64_t(E.getAddend()) + FieldSize);
}

static bool relaxCall(LinkGraph &G, Block &B, Edge &E, Edge *Call) {
  StringRef Code(B.getContent().data(), B.getSize());
  const auto *Sequence = find_if(CallSequences, [&](const CallSequence &S) {
    return S.Kind == E.getKind() &&
           Code.take_front(E.getOffset()).ends_with(S.Before) &&
           Code.substr(E.getOffset() + FieldSize).starts_with(S.After) &&
           E.getOffset() - S.Before.size() + S.Size <= Code.size();
  });
  if (Sequence == std::end(CallSequences) || !Call ||
      Call->getOffset() != E.getOffset() + FieldSize + Sequence->After.size())
    return false;

  size_t Start = E.getOffset() - Sequence->Before.size();
  MutableArrayRef<char> Patched =
      B.getMutableContent(G).slice(Start, Sequence->Size);
  char *End = copy(LoadThreadPointer, Patched.begin());
  *Call = Edge(Edge::KeepAlive, 0, E.getTarget(), 0);
  if (E.getKind() == GeneralDynamic) {
    End = copy(AddOffset, End);
    E.setOffset(Start + (End - Patched.begin()) - FieldSize);
    makeLocalExec(E);
  } else {
    E = *Call;
  }
  fillWithNops({End, Patched.end()});
  return true;
}

/// Turns `op x(%rip), %reg` into `op $x, %reg`, if its opcode is Old.
static bool makeImmediate(LinkGraph &G, Block &B, Edge &E, uint8_t Old,
                          uint8_t New) {
  constexpr uint8_t RexW = 0x48, RexR = 0x04, RexB = 0x01;
  // Early assemblers give an instruction with a REX2 prefix the usual
  // relocation, and that prefix's second byte can look like a REX.
  constexpr char Rex2 = '\xd5';
  if (E.getOffset() < 3 ||
      B.getContent().take_front(E.getOffset() - 3).take_back().equals(Rex2))
    return false;
  ArrayRef<char> Code = B.getContent().slice(E.getOffset() - 3);
  uint8_t Rex = Code[0], Opcode = Code[1], Operands = Code[2];
  if ((Rex & ~RexR) != RexW || Opcode != Old || (Operands & 0xc7) != 0x05)
    return false;
  // The register moves from the ModRM byte's reg field to its r/m field.
  char *Out = B.getMutableContent(G).data() + E.getOffset() - 3;
  Out[0] = RexW | (Rex & RexR ? RexB : 0);
  Out[1] = New;
  Out[2] = 0xc0 | (Operands >> 3 & 7);
  makeLocalExec(E);
  return true;
}

static bool relaxEdge(LinkGraph &G, Block &B, Edge &E, Edge *Next) {
  constexpr uint8_t Mov = 0x8b, Add = 0x03, Lea = 0x8d;
  constexpr uint8_t MovImmediate = 0xc7, AddImmediate = 0x81;
  switch (E.getKind()) {
  case GeneralDynamic:
  case LocalDynamic:
    return relaxCall(G, B, E, Next);
  case InitialExec:
    if (makeImmediate(G, B, E, Mov, MovImmediate) ||
        makeImmediate(G, B, E, Add, AddImmediate))
      return true;
    [[fallthrough]];
  case ExtendedInitialExec:
    E.setKind(x86_64::RequestGOTAndTransformToDelta32);
    return true;
  case TLSDescriptor:
    if (makeImmediate(G, B, E, Lea, MovImmediate))
      return true;
    [[fallthrough]];
  case ExtendedTLSDescriptor:
    // Whatever the prefix, it can load the offset from the GOT.
    if (E.getOffset() < 2 || uint8_t(B.getContent()[E.getOffset() - 2]) != Lea)
      return false;
    B.getMutableContent(G)[E.getOffset() - 2] = Mov;
    E.setKind(x86_64::RequestGOTAndTransformToDelta32);
    return true;
  case TLSDescriptorCall:
    fillWithNops(B.getMutableContent(G).slice(E.getOffset(), 2));
    E = Edge(Edge::KeepAlive, 0, E.getTarget(), 0);
    return true;
  case LocalExec32:
    E.setKind(x86_64::Pointer32Signed);
    return true;
  case LocalExec64:
    E.setKind(x86_64::Pointer64);
    return true;
  default:
    return true;
  }
}

const Edge *X86_64::relaxThreadLocals(LinkGraph &G, Block &B) const {
  for (auto E = B.edges().begin(), End = B.edges().end(); E != End; ++E)
    if (!relaxEdge(G, B, *E, E + 1 == End ? nullptr : &E[1]))
      return &*E;
  return nullptr;
}

//===----------------------------------------------------------------------===//
// The GOT, the PLT and stubs
//===----------------------------------------------------------------------===//

/// Turns a load, call or jump through the GOT into the direct one.
static bool bypassTable(LinkGraph &G, Block &B, Edge &E) {
  if (E.getOffset() < 2 || E.getAddend() != 0)
    return false;
  StringRef Old(B.getContent().data() + E.getOffset() - 2, 2);
  std::array<char, 2> New;
  if (Old.front() == '\x8b')
    New = {'\x8d', Old.back()}; // mov becomes lea.
  else if (Old == "\xff\x15")
    New = {'\x67', '\xe8'}; // A call, with a prefix that does nothing.
  else if (Old == "\xff\x25")
    New = {'\x90', '\xe9'}; // nop; jmp
  else
    return false;
  copy(New, B.getMutableContent(G).data() + E.getOffset() - 2);
  return true;
}

void X86_64::routeThroughTable(LinkGraph &G, Block &B,
                               OffsetTable &Table) const {
  for (Edge &E : B.edges()) {
    Symbol &To = E.getTarget();
    auto Become = [&](Edge::Kind Kind, Symbol &NewTarget) {
      E.setKind(Kind);
      E.setTarget(NewTarget);
    };
    switch (E.getKind()) {
    case x86_64::RequestGOTAndTransformToPCRel32GOTLoadRelaxable:
      Become(x86_64::PCRel32,
             To.isDefined() && !isLarge(To.getSection()) && bypassTable(G, B, E)
                 ? To
                 : Table.pointerTo(To));
      break;
    case x86_64::RequestGOTAndTransformToDelta32:
      Become(x86_64::Delta32, Table.pointerTo(To));
      break;
    case x86_64::RequestGOTAndTransformToDelta64:
      Become(x86_64::Delta64, Table.pointerTo(To));
      break;
    case x86_64::RequestGOTAndTransformToDelta64FromGOT:
      Become(x86_64::Delta64FromGOT, Table.pointerTo(To));
      break;
    case x86_64::BranchPCRel32:
      // JITLink, where it runs, makes the call direct again if it can.
      if (!To.isDefined())
        Become(x86_64::BranchPCRel32ToPtrJumpStubBypassable, Table.jumpTo(To));
      break;
    case x86_64::Delta32:
      // Old assemblers use this for a call.
      if (To.isExternal() && To.isCallable())
        Become(x86_64::Delta32, Table.jumpTo(To));
      break;
    default:
      break;
    }
  }
}

void X86_64::resolveOffsetsFromTable(Block &B, uint64_t Origin) const {
  for (Edge &E : B.edges())
    if (countsFromTable(E))
      E = Edge(x86_64::Pointer64, E.getOffset(), E.getTarget(),
               E.getAddend() - Origin);
}

Block &X86_64::createForwarder(LinkGraph &G, Section &Code, unsigned Given,
                               unsigned Total, Symbol &Last,
                               Symbol &Callee) const {
  // The numbers of %rdi, %rsi, %rdx and %rcx.
  constexpr char Arguments[] = {7, 6, 2, 1};
  std::string Bytes;
  for (char Register : ArrayRef(Arguments).slice(Given, Total - 1 - Given))
    Bytes += {'\x31', char(0xc0 | Register << 3 | Register)}; // xor %reg, %reg
  Bytes += {'\x48', '\x8d', char(Arguments[Total - 1] << 3 | 5)}; // lea (%rip)
  size_t LastField = Bytes.size();
  Bytes.append(FieldSize, 0).append("\xe9").append(FieldSize, 0); // jmp

  Block &B = G.createMutableContentBlock(Code, G.allocateContent(Twine(Bytes)),
                                         orc::ExecutorAddr(), 1, 0);
  B.addEdge(x86_64::PCRel32, LastField, Last, 0);
  B.addEdge(x86_64::BranchPCRel32, Bytes.size() - FieldSize, Callee, 0);
  return B;
}

} // namespace outboard
