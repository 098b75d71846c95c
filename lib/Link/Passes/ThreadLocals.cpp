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
/// So none needs the loader. The psABI fixes the instruction sequences,
/// and pads them, so that a linker can overwrite them in this way.
///
//===----------------------------------------------------------------------===//

#include "Link/Passes/Passes.h"

#include "Support/Error.h"

using namespace llvm;
using namespace llvm::jitlink;
using orc::ExecutorAddr;

namespace outboard {

Error relaxThreadLocalAccess(LinkGraph &G, LinkContext &Context) {
  if (!Context.ThreadLocalUsers)
    Context.ThreadLocalUsers.emplace(G.blocks().begin(), G.blocks().end());
  for (Block *B : *Context.ThreadLocalUsers)
    if (const Edge *Bad = Context.Arch.relaxThreadLocals(G, *B))
      return make_error<ReferenceError>(
          *B, Bad->getOffset(),
          "a thread-local variable is accessed by code that the " +
              Context.Arch.Name + " psABI doesn't allow");
  return Error::success();
}

Error gatherThreadLocals(LinkGraph &G, LinkContext &Context) {
  ThreadLocalBlock &Result = Context.ThreadLocals;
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
  return Error::success();
}

void ThreadLocalBlock::place(int64_t Offset) const {
  for (Symbol *Variable : Variables)
    Variable->getAddressable().setAddress(Variable->getAddress() + Offset);
}

} // namespace outboard
