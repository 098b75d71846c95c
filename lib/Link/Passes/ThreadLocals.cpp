//===- ThreadLocals.cpp - Thread-local storage ----------------------------===//
///
/// \file
/// A compiler reaches a thread-local variable in one of four ways, by how much
/// it knows. The two dynamic models call into the loader, through
/// __tls_get_addr or a descriptor, since the variable may be in a library that
/// comes and goes. Initial-exec loads the variable's offset from the thread
/// pointer out of the GOT. Local-exec has that offset in the instruction.
///
/// Here every variable, a library's too, is in static storage: at the same
/// offset in each thread, and that offset is known before fix-ups are applied.
/// So all four become local-exec. The psABI fixes the instruction sequences,
/// and pads them, so that a linker can overwrite them in this way.
///
//===----------------------------------------------------------------------===//

#include "Link/Passes/Passes.h"

#include "Support/Error.h"

using namespace llvm;
using namespace llvm::jitlink;
using orc::ExecutorAddr;

namespace outboard {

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

static constexpr size_t FieldSize = 4;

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
  MutableArrayRef<char> Room =
      B.getMutableContent(G).slice(Start, Sequence->Size);
  char *End = copy(LoadThreadPointer, Room.begin());
  *Call = Edge(Edge::KeepAlive, 0, E.getTarget(), 0);
  if (E.getKind() == GeneralDynamic) {
    End = copy(AddOffset, End);
    E.setOffset(Start + (End - Room.begin()) - FieldSize);
    makeLocalExec(E);
  } else {
    E = *Call;
  }
  fillWithNops({End, Room.end()});
  return true;
}

/// Turns `op x(%rip), %reg` into `op $x, %reg`, if its opcode is Old.
static bool makeImmediate(LinkGraph &G, Block &B, Edge &E, uint8_t Old,
                          uint8_t New) {
  constexpr uint8_t RexW = 0x48, RexR = 0x04, RexB = 0x01;
  if (E.getOffset() < 3)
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
    if (!makeImmediate(G, B, E, Mov, MovImmediate) &&
        !makeImmediate(G, B, E, Add, AddImmediate))
      E.setKind(x86_64::RequestGOTAndTransformToDelta32);
    return true;
  case TLSDescriptor:
    return makeImmediate(G, B, E, Lea, MovImmediate);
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

Error relaxThreadLocalAccess(LinkGraph &G) {
  for (Block *B : G.blocks())
    for (auto E = B->edges().begin(), End = B->edges().end(); E != End; ++E)
      if (!relaxEdge(G, *B, *E, E + 1 == End ? nullptr : &E[1]))
        return make_error<ReferenceError>(
            *B, E->getOffset(),
            "a thread-local variable is accessed by code that the x86-64 psABI "
            "doesn't allow");
  return Error::success();
}

Expected<ThreadLocalBlock> gatherThreadLocals(LinkGraph &G) {
  ThreadLocalBlock Result;
  Section *Data = G.findSectionByName(section::ThreadData);
  Section *ZeroFill = G.findSectionByName(section::ThreadZeroFill);

  uint64_t ImageSize = 0;
  for (Section *S : {Data, ZeroFill}) {
    if (!S)
      continue;
    for (Block *B : blocksInOrder(*S)) {
      B->setAddress(ExecutorAddr(alignToBlock(Result.Size, *B)));
      Result.Size = B->getRange().End.getValue();
      Result.Alignment = std::max(Result.Alignment, B->getAlignment());
      if (Result.Size > ThreadLocalBlock::MaxSize)
        return makeError("thread-local storage exceeds the limit of 1 GiB");
    }
    if (S == Data)
      ImageSize = Result.Size;
    append_range(Result.Variables, S->symbols());
  }
  for (Symbol *Variable : Result.Variables)
    G.makeAbsolute(*Variable, Variable->getAddress());

  if (ImageSize) {
    Result.Image = &G.createMutableContentBlock(
        getSection(G, ".tdata.image", orc::MemProt::Read), ImageSize,
        ExecutorAddr(), Result.Alignment, 0);
    for (Block *B : Data->blocks()) {
      uint64_t Offset = B->getAddress().getValue();
      copy(B->getContent(),
           Result.Image->getAlreadyMutableContent().data() + Offset);
      for (const Edge &E : B->edges())
        Result.Image->addEdge(E.getKind(), Offset + E.getOffset(),
                              E.getTarget(), E.getAddend());
    }
  }
  for (Section *S : {Data, ZeroFill})
    if (S)
      G.removeSection(*S);
  return Result;
}

void ThreadLocalBlock::place(int64_t Offset) const {
  for (Symbol *Variable : Variables)
    Variable->getAddressable().setAddress(Variable->getAddress() + Offset);
}

} // namespace outboard
