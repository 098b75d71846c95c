//===- ObjectLink.cpp - One object's way into the executor ----------------===//

#include "Orc/ObjectLink.h"
#include "Link/Input/InputFile.h"
#include "Orc/DSOHandle.h"
#include "Orc/Internals.h"
#include "Support/Error.h"
#include "Support/SPS.h"
#include "Support/Units.h"

using namespace llvm;
using namespace llvm::jitlink;
using namespace llvm::orc;

namespace outboard {

static Symbol &keepAlive(LinkGraph &G, Block &B) {
  return G.addAnonymousSymbol(B, 0, 0, false, /*IsLive=*/true);
}

static ExecutorAddrRange rangeOf(LinkGraph &G, StringRef Name) {
  Section *Found = G.findSectionByName(Name);
  return Found ? SectionRange(*Found).getRange() : ExecutorAddrRange();
}

ObjectLink::~ObjectLink() {
  if (ThreadLocalPlace)
    Services.free(*ThreadLocalPlace);
}

/// The host builds each segment in its own memory, padding and all, and a few
/// bytes of headers can ask for any amount.
static Error checkExpansion(LinkGraph &G, MemoryBufferRef File) {
  constexpr uint64_t MaxExtra = 256 << 20;
  uint64_t Bytes = 0;
  for (const Block *B : G.blocks()) {
    bool IsPlainData =
        (B->getSection().getMemProt() & MemProt::Exec) == MemProt::None;
    Bytes +=
        B->getAlignment() + (B->isZeroFill() && IsPlainData ? 0 : B->getSize());
  }
  if (Bytes <= File.getBufferSize() + MaxExtra)
    return Error::success();
  return inputError(File,
                    "its sections, with their alignment, take more than " +
                        formatSize(MaxExtra) + " beyond the file's own size");
}

Expected<std::unique_ptr<LinkGraph>>
ObjectLink::read(MemoryBufferRef Object,
                 std::shared_ptr<SymbolStringPool> Names) {
  Loaded.Name = Object.getBufferIdentifier();
  // A backtrace may need the bytes long after the link, and a buffer that
  // doesn't own them, such as an archive's member, may not last that long.
  auto Copy = MemoryBuffer::getMemBufferCopy(Object.getBuffer(), Loaded.Name);
  Loaded.Bytes = *Copy;
  Loaded.Owner = std::move(Copy);
  if (Error Err =
          readObjectGraph(Loaded.Bytes, std::move(Names)).moveInto(Source))
    return Err;

  LinkGraph &G = *Source.Graph;
  if (Error Err = checkExpansion(G, Loaded.Bytes))
    return Err;
  // No function here is dead.
  hideEHFrame(G);
  for (Block *B : G.blocks())
    for (const Edge &E : B->edges())
      if (E.getTarget().isExternal() && Context.Arch.isThreadLocalAccess(E))
        ExternalThreadLocals.insert(*E.getTarget().getName());

  return std::move(Source.Graph);
}

void ObjectLink::addPasses(PassConfiguration &Passes,
                           SymbolStringPtr InitializerSymbol) {
  Context.IsFromJITLink = !Loaded.Owner;
  Passes.PrePrunePasses.push_back([this, InitializerSymbol](LinkGraph &G) {
    return prepare(G, InitializerSymbol);
  });
  // These two go ahead of JITLink's own, which expect only its kinds of edge
  // and final addresses.
  addPassFirst(Passes.PostPrunePasses,
               [this](LinkGraph &G) { return addTables(G); });
  addPassFirst(Passes.PreFixupPasses, [this](LinkGraph &G) {
    for (LinkPhase Phase : {LinkPhase::AfterLayout, LinkPhase::BeforeFixups})
      if (Error Err = runPasses(Phase, G, Context))
        return Err;
    notePlaces(G);
    addActions(G);
    return bindLibraryThreadLocals(G);
  });
}

Error ObjectLink::prepare(LinkGraph &G,
                          const SymbolStringPtr &InitializerSymbol) {
  Handle = defineDSOHandle(G, Context.Arch, Services);
  if (Error Err = runPasses(LinkPhase::BeforePruning, G, Context))
    return Err;
  // A debugger is told where they are, even if another object's copy has won.
  if (Source.File)
    Source.Contents.forEachSymbolElsewhere(
        [](uint32_t, Symbol &Defined) { Defined.setLive(true); });

  SmallVector<Symbol *> Needed;
  for (auto [Priority, B] : concat<Prioritized<Block *>>(Context.Constructors,
                                                         Context.Destructors)) {
    if (B->isZeroFill() && B->getSize())
      return createFileError(
          Loaded.Name,
          makeError("a table of constructors or destructors has no contents"));
    Needed.push_back(&keepAlive(G, *B));
  }
  if (!InitializerSymbol)
    return Error::success();
  // Through these edges ORC learns what the constructors depend on.
  Block &Anchor =
      G.createContentBlock(getSection(G, ".init.anchor", MemProt::Read),
                           NullPointer, ExecutorAddr(), 1, 0);
  for (Symbol *Table : Needed)
    Anchor.addEdge(Edge::KeepAlive, 0, *Table, 0);
  G.addDefinedSymbol(Anchor, 0, InitializerSymbol, 0, Linkage::Strong,
                     Scope::SideEffectsOnly, false, /*IsLive=*/true);
  return Error::success();
}

Error ObjectLink::addTables(LinkGraph &G) {
  revealEHFrame(G);
  // A weak function that lost to another object's is external now. A reference
  // to it may be taking its address, and so mustn't get a stub's.
  if (!Context.IsFromJITLink)
    forbidImplicitStubs(G);
  if (Error Err = runPasses(LinkPhase::AfterPruning, G, Context))
    return Err;

  const ThreadLocalBlock &ThreadLocals = Context.ThreadLocals;
  if (ThreadLocals.Variables.empty())
    return Error::success();
  if (Error Err =
          Services
              .allocateThreadLocals(ThreadLocals.Size, ThreadLocals.Alignment)
              .moveInto(ThreadLocalPlace))
    return createFileError(Loaded.Name, std::move(Err));
  ThreadLocals.place(ThreadLocalPlace->Offset);
  return Error::success();
}

/// A JIT'd variable resolves to its offset. A library's resolves to its address
/// in whichever thread was asked.
Error ObjectLink::bindLibraryThreadLocals(LinkGraph &G) {
  if (ExternalThreadLocals.empty())
    return Error::success();
  for (Symbol *Variable : G.external_symbols()) {
    if (!Variable->getAddress() ||
        Context.Arch.isThreadLocalOffset(Variable->getAddress().getValue()) ||
        !ExternalThreadLocals.contains(*Variable->getName()))
      continue;
    Expected<int64_t> Offset = Services.findThreadLocal(*Variable->getName());
    if (!Offset)
      return createFileError(Loaded.Name, Offset.takeError());
    rebindExternal(*Variable, ExecutorAddr(*Offset));
  }
  return Error::success();
}

template <typename... Tags, typename... Ts>
static shared::WrapperFunctionCall action(ExecutorAddr Service,
                                          const Ts &...Arguments) {
  return cantFail(shared::WrapperFunctionCall::Create<sps::SPSArgList<Tags...>>(
      Service, Arguments...));
}

static ExecutorAddrRange codeIn(LinkGraph &G) {
  ExecutorAddrRange Code(ExecutorAddr(UINT64_MAX), ExecutorAddr());
  for (Section &S : G.sections()) {
    if (S.getMemProt() != (MemProt::Read | MemProt::Exec) || S.empty() ||
        S.getMemLifetime() != MemLifetime::Standard)
      continue;
    SectionRange Range(S);
    Code = {std::min(Code.Start, Range.getStart()),
            std::max(Code.End, Range.getEnd())};
  }
  return Code.Start < Code.End ? Code : ExecutorAddrRange();
}

void ObjectLink::addActions(LinkGraph &G) {
  using sps::SPSExecutorAddr, sps::SPSExecutorAddrRange;
  shared::AllocActions &Actions = G.allocActions();
  if (ExecutorAddrRange Code = codeIn(G);
      Context.UnwindIndex && !Code.empty()) {
    Actions.push_back(
        {action<SPSExecutorAddrRange, SPSExecutorAddr>(
             Services.AddUnwindIndex, Code, Context.UnwindIndex->getAddress()),
         action<SPSExecutorAddr>(Services.RemoveUnwindIndex, Code.Start)});
  }
  if (ThreadLocalPlace) {
    auto [Key, Offset, Size] = *ThreadLocalPlace;
    Block *Image = Context.ThreadLocals.Image;
    Actions.push_back(
        {action<uint64_t, int64_t, uint64_t, SPSExecutorAddrRange>(
             Services.DefineThreadLocals, Key, Offset, Size,
             Image ? Image->getRange() : ExecutorAddrRange()),
         action<uint64_t>(Services.UndefineThreadLocals, Key)});
  }
  if (Handle)
    Actions.push_back({{},
                       action<SPSExecutorAddr>(Services.ForgetExitHandlers,
                                               Handle->getAddress())});
  if (ExecutorAddrRange Slots = rangeOf(G, section::IndirectSlots);
      !Slots.empty())
    Actions.push_back(
        {action<SPSExecutorAddrRange>(Services.ResolveIndirectFunctions, Slots),
         {}});
}

void ObjectLink::notePlaces(LinkGraph &G) {
  auto Collect = [](ArrayRef<Prioritized<Block *>> Blocks,
                    ObjectTables::Slots &Slots) {
    for (auto [Priority, B] : Blocks)
      for (uint64_t At = 0; At + PointerSize <= B->getSize(); At += PointerSize)
        Slots.push_back({Priority, B->getAddress() + At});
  };
  Collect(Context.Constructors, Tables.Constructors);
  Collect(Context.Destructors, Tables.Destructors);
  if (Handle)
    Tables.Handle = Handle->getAddress();
  if (Source.File)
    Source.Contents.describePlaces(Loaded, /*ForDebugger=*/true);
}

} // namespace outboard
