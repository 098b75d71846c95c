//===- Unwind.cpp - Finding unwind records for JIT'd code -----------------===//

#include "Executor/Unwind.h"

#include "Executor/Server.h"
#include "Support/Error.h"
#include "Support/SPS.h"

#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/ExecutionEngine/Orc/Shared/OrcRTBridge.h"
#include "llvm/ExecutionEngine/Orc/TargetProcess/RegisterEHFrames.h"
#include "llvm/Support/DataExtractor.h"

using namespace llvm;
using namespace llvm::dwarf;

namespace outboard {

//===----------------------------------------------------------------------===//
// Reading .eh_frame
//===----------------------------------------------------------------------===//

namespace {
class FrameReader {
public:
  explicit FrameReader(ArrayRef<char> Section)
      : Data(StringRef(Section.data(), Section.size()), /*IsLittleEndian=*/true,
             8) {}

  Expected<std::vector<UnwindTable::Function>> readFunctions();

private:
  uint64_t readNumber(uint8_t Encoding);
  uint8_t readAddressEncoding();
  uint64_t address() const {
    return reinterpret_cast<uint64_t>(Data.getData().data()) + At.tell();
  }

  DataExtractor Data;
  DataExtractor::Cursor At{0};
  bool IsUnderstood = true;
};
} // namespace

uint64_t FrameReader::readNumber(uint8_t Encoding) {
  switch (Encoding & 0x0f) {
  case DW_EH_PE_absptr:
  case DW_EH_PE_udata8:
  case DW_EH_PE_sdata8:
    return Data.getU64(At);
  case DW_EH_PE_udata4:
    return Data.getU32(At);
  case DW_EH_PE_sdata4:
    return SignExtend64<32>(Data.getU32(At));
  default:
    IsUnderstood = false;
    return 0;
  }
}

/// Reads the body of a CIE, for how its FDEs give their functions' addresses.
uint8_t FrameReader::readAddressEncoding() {
  uint8_t Version = Data.getU8(At);
  StringRef Augmentation = Data.getCStrRef(At);
  if (!Augmentation.consume_front("z"))
    return DW_EH_PE_absptr;
  Data.getULEB128(At);                                 // Code alignment.
  Data.getSLEB128(At);                                 // Data alignment.
  Version == 1 ? Data.getU8(At) : Data.getULEB128(At); // The return register.
  Data.getULEB128(At); // The size of what follows.
  for (char Letter : Augmentation) {
    if (Letter == 'R')
      return Data.getU8(At);
    if (Letter == 'P')
      readNumber(Data.getU8(At));
    if (Letter == 'L')
      Data.getU8(At);
  }
  return DW_EH_PE_absptr;
}

Expected<std::vector<UnwindTable::Function>> FrameReader::readFunctions() {
  std::vector<UnwindTable::Function> Functions;
  SmallDenseMap<uint64_t, uint8_t> Encodings;
  while (At && IsUnderstood && !Data.eof(At)) {
    uint64_t Start = At.tell();
    const void *Record = reinterpret_cast<const void *>(address());
    uint64_t Length = Data.getU32(At);
    if (Length == 0)
      break;
    uint64_t Body = At.tell();
    IsUnderstood = Length <= Data.size() - Body;
    uint64_t Distance = Data.getU32(At);
    if (Distance == 0) {
      Encodings[Start] = readAddressEncoding();
    } else if (Distance <= Body && Encodings.contains(Body - Distance)) {
      uint8_t Encoding = Encodings[Body - Distance];
      uint64_t Origin = (Encoding & 0x70) == DW_EH_PE_pcrel ? address() : 0;
      uint64_t First = Origin + readNumber(Encoding);
      if (uint64_t Size = readNumber(Encoding))
        Functions.push_back({First, Size, Record});
    } else {
      IsUnderstood = false;
    }
    At.seek(Body + Length);
  }
  if (errorToBool(At.takeError()) || !IsUnderstood)
    return makeError("an .eh_frame section is malformed");
  return Functions;
}

//===----------------------------------------------------------------------===//
// The list
//===----------------------------------------------------------------------===//

UnwindTable::UnwindTable()
    : Head{{}, std::vector<std::atomic<Node *>>(MaxHeight)} {}

std::array<UnwindTable::Node *, UnwindTable::MaxHeight>
UnwindTable::findPredecessors(const Node &Target) {
  // Two records may claim one address, so the node's own breaks the tie.
  auto Key = [](const Node &N) {
    return std::pair(N.Covers.Start, reinterpret_cast<uintptr_t>(&N));
  };
  std::array<Node *, MaxHeight> Before;
  Node *At = &Head;
  for (unsigned Level = MaxHeight; Level-- > 0;) {
    for (Node *Next = At->Next[Level]; Next && Key(*Next) < Key(Target);
         Next = At->Next[Level])
      At = Next;
    Before[Level] = At;
  }
  return Before;
}

void UnwindTable::link(Node &New) {
  std::array<Node *, MaxHeight> Before = findPredecessors(New);
  // From the bottom up: a reader that meets the node goes down from there.
  for (size_t Level = 0; Level < New.Next.size(); ++Level) {
    New.Next[Level] = Before[Level]->Next[Level].load();
    Before[Level]->Next[Level] = &New;
  }
}

void UnwindTable::unlink(const Node &Old) {
  std::array<Node *, MaxHeight> Before = findPredecessors(Old);
  for (size_t Level = Old.Next.size(); Level-- > 0;)
    Before[Level]->Next[Level] = Old.Next[Level].load();
}

Error UnwindTable::add(ArrayRef<char> Section) {
  Expected<std::vector<Function>> Functions =
      FrameReader(Section).readFunctions();
  if (!Functions)
    return Functions.takeError();
  std::lock_guard Lock(WriterMutex);
  Nodes &Added = Sections[Section.data()];
  for (const Function &Covers : *Functions) {
    // Each level has a quarter of the nodes of the one below.
    unsigned Height = std::min<unsigned>(
        1 + countr_zero<uint64_t>(hash_value(++NodesMade)) / 2, MaxHeight);
    Added.push_back(std::make_unique<Node>(
        Node{Covers, std::vector<std::atomic<Node *>>(Height)}));
    link(*Added.back());
  }
  return Error::success();
}

Error UnwindTable::remove(const char *Section) {
  std::lock_guard Lock(WriterMutex);
  auto Removed = Sections.extract(Section);
  if (!Removed)
    return makeError("no .eh_frame section is registered at that address");
  for (std::unique_ptr<Node> &Old : Removed.mapped()) {
    unlink(*Old);
    Unlinked.push_back(std::move(Old));
  }
  // A reader that comes after this load can't reach what was unlinked before.
  if (Readers == 0)
    Unlinked.clear();
  return Error::success();
}

UnwindTable::Function UnwindTable::find(uint64_t Address) const {
  ++Readers;
  const Node *At = &Head;
  for (unsigned Level = MaxHeight; Level-- > 0;)
    for (const Node *Next = At->Next[Level];
         Next && Next->Covers.Start <= Address; Next = At->Next[Level])
      At = Next;
  Function Found = At->Covers;
  --Readers;
  return Address - Found.Start < Found.Size ? Found : Function();
}

//===----------------------------------------------------------------------===//
// The services
//===----------------------------------------------------------------------===//

static UnwindTable *Installed;

void UnwindTable::install() { Installed = this; }

static Error registerFrames(orc::ExecutorAddrRange Section) {
  const char *Start = Section.Start.toPtr<const char *>();
  return Installed ? Installed->add({Start, Section.size()})
                   : orc::registerEHFrameSection(Start, Section.size());
}

static Error deregisterFrames(orc::ExecutorAddrRange Section) {
  const char *Start = Section.Start.toPtr<const char *>();
  return Installed ? Installed->remove(Start)
                   : orc::deregisterEHFrameSection(Start, Section.size());
}

void publishUnwinding(Server &S) {
  using Signature = sps::SPSError(sps::SPSExecutorAddrRange);
  S.publish<Signature, registerFrames>(
      orc::rt::RegisterEHFrameSectionAllocActionName);
  S.publish<Signature, deregisterFrames>(
      orc::rt::DeregisterEHFrameSectionAllocActionName);
}

} // namespace outboard
