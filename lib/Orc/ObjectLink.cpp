//===- ObjectLink.cpp - One object's way into the executor ----------------===//

#include "Orc/ObjectLink.h"
#include "Link/Input/InputFile.h"
#include "Orc/Binding.h"
#include "Orc/DSOHandle.h"
#include "Orc/Internals.h"
#include "Orc/Units.h"
#include "Protocol/Services.h"
#include "Support/Demangle.h"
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

ObjectLink::ObjectLink(JITState &State, MaterializationResponsibility &MR,
                       LinkedObjects::Ref Own)
    : State(State), MR(MR), Own(std::move(Own)),
      Summary(State.Added->find(MR.getSymbols())) {
  if (MR.getSymbols().contains(MR.getInitializerSymbol()))
    InitializerSymbol = MR.getInitializerSymbol();
  if (Summary)
    State.Live.hold(*this->Own, Summary);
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

  if (Error Err = TargetChoice{&Context.Arch, "the executor"}.check(
          Loaded.Name, Source.File->target()))
    return Err;

  LinkGraph &G = *Source.Graph;
  if (Error Err = checkExpansion(G, Loaded.Bytes))
    return Err;
  if (Source.File->needsExecutableStack())
    State.ES.reportError(
        inputError(Loaded.Bytes,
                   "asks for an executable stack, which a JIT doesn't have"));
  // No function here is dead.
  hideEHFrame(G);
  return std::move(Source.Graph);
}

void ObjectLink::allowRetry(ObjectLayer &Layer) {
  Retries::Attempt New;
  New.Remake = [&Layer, Bytes = Loaded.Bytes, Owner = Loaded.Owner,
                Summary = Summary](MaterializationUnit::Interface Symbols) {
    return makeObjectUnit(Layer,
                          MemoryBuffer::getMemBufferCopy(
                              Bytes.getBuffer(), Bytes.getBufferIdentifier()),
                          std::move(Symbols), Summary);
  };
  if (!Own->Bodies)
    New.Undo = [&Live = State.Live, Own = Own] { Live.discard(*Own); };
  Attempt = State.Failures.begin(MR, std::move(New));
}

void ObjectLink::addPasses(PassConfiguration &Passes) {
  Context.IsFromJITLink = !Loaded.Owner;
  // These go ahead of ORC's and JITLink's own, which expect only their kinds of
  // edge and final addresses. JITLink keeps them until ORC has heard how the
  // link went, and so the attempt lasts that long.
  addPassFirst(Passes.PrePrunePasses, [this, Held = Attempt](LinkGraph &G) {
    return bindAhead(State, MR, *Own, G);
  });
  Passes.PrePrunePasses.push_back([this](LinkGraph &G) { return prepare(G); });
  addPassFirst(Passes.PostPrunePasses,
               [this](LinkGraph &G) { return addTables(G); });
  addPassFirst(Passes.PostAllocationPasses, [this](LinkGraph &G) {
    publish(G);
    return Error::success();
  });
  addPassFirst(Passes.PreFixupPasses, [this](LinkGraph &G) {
    for (LinkPhase Phase : {LinkPhase::AfterLayout, LinkPhase::BeforeFixups})
      if (Error Err = runPasses(Phase, G, Context))
        return Err;
    if (Error Err = bindExternals(G))
      return Err;
    notePlaces(G);
    addActions(G);
    if (Error Err = checkReach())
      return Err;
    return applyOwnFixups(G);
  });
}

Error ObjectLink::prepare(LinkGraph &G) {
  for (Block *B : G.blocks())
    for (const Edge &E : B->edges())
      if (!Context.IsFromJITLink && E.getTarget().isExternal() &&
          Context.Arch.isThreadLocalAccess(E))
        ExternalThreadLocals.insert(*E.getTarget().getName());
  SetsSignalHandlers = any_of(G.external_symbols(), [](Symbol *Each) {
    return setsSignalHandler(*Each->getName());
  });
  if (Summary)
    if (Error Err = Elsewhere.gatherSections(G, *Summary))
      return Err;
  if (Error Err = runPasses(LinkPhase::BeforePruning, G, Context))
    return Err;
  Handle = defineDSOHandle(G, Context.Arch, Services,
                           /*Always=*/!Context.Destructors.empty());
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

  if (Error Err = Elsewhere.setLargeDataAside(G, Context.Arch))
    return Err;
  if (Attempt)
    tieTogether(G);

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

/// ORC would let the symbols that don't depend on a failed one be used, and the
/// object could then never be linked anew.
void ObjectLink::tieTogether(LinkGraph &G) {
  SymbolNameVector Needs;
  Block *Knot = nullptr;
  for (Symbol *External : G.external_symbols()) {
    if (!Knot)
      Knot = &G.createZeroFillBlock(getSection(G, ".anchor", MemProt::Read), 0,
                                    ExecutorAddr(), 1, 0);
    Knot->addEdge(Edge::KeepAlive, 0, *External, 0);
    // Any other weak reference that is still external has been found.
    if (!External->isWeaklyReferenced() ||
        !SectionBound::parse(*External->getName()))
      Needs.push_back(External->getName());
  }
  State.Failures.noteNeeds(*Attempt, MR, std::move(Needs));
  if (!Knot)
    return;
  Symbol &All = keepAlive(G, *Knot);
  SmallPtrSet<Block *, 16> Tied;
  for (Symbol *Each : G.defined_symbols())
    if (Each->getScope() != Scope::Local &&
        Tied.insert(&Each->getBlock()).second)
      Each->getBlock().addEdge(Edge::KeepAlive, 0, All, 0);
}

/// Says where everything is, before any other link can learn of it.
void ObjectLink::publish(LinkGraph &G) {
  orc::AllocGroupSmallMap<ExecutorAddrRange> Segments;
  for (Block *B : G.blocks()) {
    const Section &Home = B->getSection();
    if (Home.getMemLifetime() != MemLifetime::Standard)
      continue;
    ExecutorAddrRange &Whole = Segments[Home.getMemProt()],
                      Part(B->getAddress(),
                           std::max<uint64_t>(B->getSize(), 1));
    Whole = Whole.empty() ? Part
                          : ExecutorAddrRange(std::min(Whole.Start, Part.Start),
                                              std::max(Whole.End, Part.End));
  }
  append_range(Ranges, make_second_range(Segments));
  if (ThreadLocalPlace)
    Ranges.emplace_back(ExecutorAddr(ThreadLocalPlace->Offset),
                        ThreadLocalPlace->Size);
  Elsewhere.move(G, Ranges);

  std::vector<LinkedObject::Definition> Definitions;
  auto Note = [&](Symbol *Each) {
    auto Listed = Each->hasName() ? MR.getSymbols().find(Each->getName())
                                  : MR.getSymbols().end();
    if (Listed == MR.getSymbols().end() || Each->getScope() == Scope::Local ||
        Listed->second.hasMaterializationSideEffectsOnly())
      return;
    JITSymbolFlags Flags = Listed->second;
    if (Flags.isCommon())
      Flags = JITSymbolFlags::Exported | JITSymbolFlags::Weak;
    Definitions.push_back(
        {Listed->first, {Each->getAddress(), Flags}, Each->getSize()});
  };
  for_each(G.defined_symbols(), Note);
  for_each(G.absolute_symbols(), Note);
  State.Live.place(*Own, Ranges, std::move(Definitions));
  if (OnAllocated)
    OnAllocated();
}

Error ObjectLink::bindExternals(LinkGraph &G) {
  for (Symbol *Each : G.external_symbols())
    if (!State.Live.bind(*Own, Each->getName(), Each->getAddress()))
      return createFileError(Own->Name,
                             makeError(displayName(*Each->getName()) +
                                       " was removed during the link"));
  for (Block *B : G.blocks())
    for (Edge &E : B->edges())
      if (Symbol &To = E.getTarget();
          !To.isDefined() && Context.Arch.takesSize(E))
        E.setAddend(E.getAddend() - To.getSize() +
                    State.Live.describe(To.getAddress()).Symbol.Size);
  return bindLibraryThreadLocals(G);
}

Error ObjectLink::checkReach() {
  for (auto [Section, B] : enumerate(Source.Contents.Blocks)) {
    // A thread-local section's block is gone by now.
    if (!B || (Source.File->sections()[Section].sh_flags & ELF::SHF_TLS))
      continue;
    for (const Edge &E : B->edges())
      if (Context.Arch.needsLowAddress(E) &&
          !isInt<33>(E.getTarget().getAddress().getValue()))
        return inputError(Loaded.Bytes,
                          "is not position-independent, as a JIT requires; "
                          "rebuild it with -fPIC"
                          "\n>>> 32-bit absolute address in " +
                              Source.File->describe(Section, E.getOffset()));
  }
  return Error::success();
}

Error ObjectLink::applyOwnFixups(LinkGraph &G) {
  for (Block *B : G.blocks()) {
    const Edge *Bad = Context.Arch.applyOwnFixups(G, *B);
    if (!Bad)
      continue;
    const Symbol &To = Bad->getTarget();
    return createFileError(
        Own->Name,
        make_error<ReferenceError>(
            *B, Bad->getOffset(),
            (To.hasName() ? displayName(*To.getName()) : "a local symbol") +
                " is out of range of the code that refers to it; " +
                Context.Arch.RangeAdvice));
  }
  return Error::success();
}

/// A JIT'd variable resolves to its offset, which is small. A library's
/// resolves to its address in whichever thread was asked.
Error ObjectLink::bindLibraryThreadLocals(LinkGraph &G) {
  if (ExternalThreadLocals.empty())
    return Error::success();
  for (Symbol *Variable : G.external_symbols()) {
    if (isInt<32>(Variable->getAddress().getValue()) ||
        !ExternalThreadLocals.contains(*Variable->getName()))
      continue;
    Expected<int64_t> Offset = Services.findThreadLocal(*Variable->getName());
    if (!Offset)
      return createFileError(Loaded.Name, Offset.takeError());
    rebindExternal(*Variable, ExecutorAddr(*Offset));
  }
  return Error::success();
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
        {makeAction<SPSExecutorAddrRange, SPSExecutorAddr>(
             Services.AddUnwindIndex, Code, Context.UnwindIndex->getAddress()),
         makeAction<SPSExecutorAddr>(Services.RemoveUnwindIndex, Code.Start)});
  }
  if (ThreadLocalPlace) {
    auto [Key, Offset, Size] = *ThreadLocalPlace;
    Block *Image = Context.ThreadLocals.Image;
    Actions.push_back(
        {makeAction<uint64_t, int64_t, uint64_t, SPSExecutorAddrRange>(
             Services.DefineThreadLocals, Key, Offset, Size,
             Image ? Image->getRange() : ExecutorAddrRange()),
         makeAction<uint64_t>(Services.UndefineThreadLocals, Key)});
  }
  if (Handle)
    Actions.push_back({{},
                       makeAction<SPSExecutorAddr>(Services.ForgetExitHandlers,
                                                   Handle->getAddress())});
  if (!Tables.Destructors.empty() && Services.AddDestructors) {
    std::vector<std::pair<int64_t, ExecutorAddr>> Functions;
    for (auto [Priority, Slot] : Tables.Destructors)
      Functions.emplace_back(Priority, Slot);
    Actions.push_back(
        {makeAction<SPSExecutorAddr, uint64_t, SPSExecutorAddr,
                    service::SPSDestructors>(
             Services.AddDestructors, Tables.Handle,
             State.Pending->orderOf(*Own->Home, Own->Bodies
                                                    ? Own->Initializer
                                                    : InitializerSymbol),
             Tables.Constructors.empty() ? ExecutorAddr()
                                         : Tables.Constructors.back().Value,
             Functions),
         {}});
  }
  // A lazy module's handler is known by its stub.
  if (Services.ResetSignalHandlers && (SetsSignalHandlers || OnAllocated))
    Actions.push_back({{},
                       makeAction<SPSExecutorAddrRange>(
                           Services.ResetSignalHandlers, codeIn(G))});
  if (ExecutorAddrRange Slots = rangeOf(G, section::IndirectSlots);
      !Slots.empty() && (Own->Bodies || !State.Live.deferResolvers(Own, Slots)))
    Actions.push_back({makeAction<SPSExecutorAddrRange>(
                           Services.ResolveIndirectFunctions, Slots),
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

Error ObjectLink::emitted() {
  if (Error Err = finish())
    return joinErrors(std::move(Err), State.Errors.tag({MR, Attempt}));
  return Error::success();
}

Error ObjectLink::finish() {
  LoadedObjects &Objects = Services.Objects;
  if (Loaded.Owner) {
    Expected<LoadedObjects::Key> Listing = Objects.add(std::move(Loaded));
    if (!Listing)
      return Listing.takeError();
    State.Live.hold(*Own, Resources::lease([&Objects, Key = *Listing] {
      Objects.remove(Key);
    }));
  }
  if (auto Place = std::exchange(ThreadLocalPlace, std::nullopt))
    State.Live.hold(*Own,
                    Resources::lease([&Services = Services, Place = *Place] {
                      Services.free(Place);
                    }));
  // Its memory is the object's now, whatever comes of this.
  Ranges.clear();

  bool HasConstructors = !Tables.Constructors.empty();
  if (Error Err = MR.withResourceKeyDo([&](ResourceKey) {
        if (ResourceKey Owner = State.Live.emitted(*Own, Tables.Handle))
          State.Pending->addLinked(*Own->Home, Owner,
                                   Own->Bodies && InitializerSymbol
                                       ? Own->Initializer
                                       : InitializerSymbol,
                                   std::move(Tables));
        State.Exported.noteLinked();
      }))
    return Err;
  if (HasConstructors && State.Pending->hasUnasked())
    State.noteOverdueWork();
  // Before ORC hears of this link, and so before anything is ready for a call.
  for (const auto &[Object, Slots] : State.Live.takeResolvable()) {
    Resources &Contents = Services.Contents;
    Resources::Key Key = Contents.newKey();
    if (Error Err = Contents.add<service::ResolveIndirectFunctionsSignature>(
            {Key, "the indirect functions of '" + Object->Name + "'"},
            service::ResolveIndirectFunctions, Slots))
      return Err;
    State.Live.hold(*Object, Resources::lease(
                                 [&Contents, Key] { Contents.forget({Key}); }));
  }
  return Objects.awaitDebugger();
}

Error ObjectLink::failed() {
  State.Live.unplace(*Own, Ranges);
  if (Attempt)
    State.Failures.noteFailure(*Attempt);
  if (!Own->Bodies)
    State.Live.discard(*Own);
  return State.Errors.tag({MR, Attempt, std::move(Source.File), Loaded.Owner});
}

} // namespace outboard
