//===- LazyLayer.cpp - A module whose functions wait ----------------------===//

#include "Orc/LazyLayer.h"
#include "Link/Passes/Graph.h"
#include "Orc/Binding.h"
#include "Orc/DSOHandle.h"
#include "Orc/LLVMVersion.h"
#include "Orc/LinkingLayer.h"
#include "Orc/Units.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

using Responsibility = LinkingLayer::Responsibility;

namespace {
/// A lazy module's variables, which are linked all together, or its
/// constructors.
class DataUnit final : public MaterializationUnit {
public:
  DataUnit(JITState &State, LinkedObjects::Ref Module,
           SymbolStringPtr BodiesInitializer, Interface Symbols)
      : MaterializationUnit(std::move(Symbols)), State(State),
        Module(std::move(Module)),
        BodiesInitializer(std::move(BodiesInitializer)) {}

  StringRef getName() const override { return Module->Name; }
  void materialize(Responsibility MR) override;

private:
  void discard(const JITDylib &, const SymbolStringPtr &) override {}

  JITState &State;
  const LinkedObjects::Ref Module;
  const SymbolStringPtr BodiesInitializer;
};

/// What a module's stubs lead to.
struct StubTable {
  std::vector<ExecutorAddr> Trampolines;
  ExecutorAddr Pointers;
  std::atomic<bool> IsCompiled{false};
};

class LazyLayer final : public CompileOnDemandLayer {
public:
  LazyLayer(LLLazyJIT &JIT, JITState &State, LazyCallThroughManager &Calls,
            Trampolines &Ways)
      : CompileOnDemandLayer(State.ES, partitionLayer(JIT), Calls, nullptr),
        State(State), Whole(*outerIRLayer(JIT)), Parts(partitionLayer(JIT)),
        Ways(Ways), Replaced(std::move(lazyLayer(JIT))) {
    setCloneToNewContextOnEmit(Replaced->getCloneToNewContextOnEmit());
  }

  Error add(ResourceTrackerSP Owner, ThreadSafeModule Code) override {
    return addModule(State, Whole, std::move(Owner), std::move(Code),
                     std::bind_front(&LazyLayer::emitLazily, this));
  }
  void emit(Responsibility MR, ThreadSafeModule Code) override {
    emitLazily(std::move(MR), std::move(Code), nullptr);
  }

private:
  void emitLazily(Responsibility MR, ThreadSafeModule Code,
                  std::shared_ptr<Input> Summary);
  std::shared_ptr<void> createBodies(LinkedObject &Module);
  Error addBodies(MaterializationResponsibility &MR,
                  const LinkedObjects::Ref &Module, ThreadSafeModule Code);
  Error emitStubs(Responsibility &MR, const LinkedObjects::Ref &Module,
                  const std::shared_ptr<StubTable> &Table);

  JITState &State;
  IRLayer &Whole, &Parts;
  Trampolines &Ways;
  std::atomic<uint64_t> LastNumber{0};
  /// Its end is the signal that the JIT is going; see withDestructionHook().
  const std::unique_ptr<CompileOnDemandLayer> Replaced;
};
} // namespace

void DataUnit::materialize(Responsibility Given) {
  Retries::Attempt New;
  New.Remake = [&State = State, Module = Module,
                Name = BodiesInitializer](Interface Symbols) {
    return std::make_unique<DataUnit>(State, Module, Name, std::move(Symbols));
  };
  SymbolLookupSet Names;
  auto Group = std::make_shared<SymbolDependenceGroup>();
  for (const auto &[Name, Flags] : Given->getSymbols()) {
    Group->Symbols.insert(Name);
    if (!Flags.hasMaterializationSideEffectsOnly())
      Names.add(Name);
  }
  if (BodiesInitializer)
    Names.add(BodiesInitializer,
              orc::SymbolLookupFlags::WeaklyReferencedSymbol);

  auto Attempt = State.Failures.begin(*Given, std::move(New));
  auto Finish = [&State = State, Group, Attempt,
                 MR = std::move(Given)](Expected<SymbolMap> Found) mutable {
    Error Err = Found.takeError();
    if (!Err) {
      for (auto &[Name, Value] : *Found)
        Value.setFlags(MR->getSymbols().lookup(Name));
      Err = MR->notifyResolved(*Found);
    }
    if (!Err)
      Err = MR->notifyEmitted(*Group);
    if (Err) {
      State.Failures.noteFailure(*Attempt);
      State.Errors.fail({*MR, Attempt}, std::move(Err));
    }
    Attempt.reset();
  };
  Attempt.reset();
  State.ES.lookup(
      LookupKind::Static,
      {{Module->Bodies.get(), JITDylibLookupFlags::MatchAllSymbols}},
      std::move(Names), SymbolState::Resolved, std::move(Finish),
      [Group](const SymbolDependenceMap &Needs) {
        Group->Dependencies = Needs;
      });
}

/// The result removes it.
std::shared_ptr<void> LazyLayer::createBodies(LinkedObject &Module) {
  uint64_t Number = ++LastNumber;
  Module.Bodies = &State.ES.createBareJITDylib("<Lazy module " +
                                               std::to_string(Number) + ">");
  std::vector<JITDylibSP> Made = {Module.Bodies};
  if (JITDylib *Shield = shieldLazyDylib(State.ES, Number))
    Made.emplace_back(Shield);
  return Resources::lease([&ES = State.ES, Made] {
    if (isOpen(*Made.front()))
      consumeError(ES.removeJITDylibs(Made));
  });
}

/// Leaves \p MR with only the functions.
Error LazyLayer::addBodies(MaterializationResponsibility &MR,
                           const LinkedObjects::Ref &Module,
                           ThreadSafeModule Code) {
  auto Bodies = std::make_unique<BasicIRLayerMaterializationUnit>(
      Parts, *getManglingOptions(), std::move(Code));
  SymbolStringPtr BodiesInitializer = Bodies->getInitializerSymbol();
  for (const auto &[Name, Flags] : Bodies->getSymbols())
    if (Flags.isWeak() && !Module->Offered.contains(Name))
      Module->Lost.push_back(Name);
  if (Error Err = Module->Bodies->define(std::move(Bodies)))
    return Err;
  // Apart, since the constructors aren't done until the variables are resolved.
  MaterializationUnit::Interface Variables, Constructors;
  Constructors.InitSymbol = Module->Initializer;
  for (const auto &Each : MR.getSymbols())
    if (!Each.second.isCallable())
      (Each.first == Module->Initializer ? Constructors : Variables)
          .SymbolFlags.insert(Each);
  for (MaterializationUnit::Interface *Part : {&Variables, &Constructors})
    if (!Part->SymbolFlags.empty())
      if (Error Err = MR.replace(std::make_unique<DataUnit>(
              State, Module,
              Part == &Constructors ? BodiesInitializer : nullptr,
              std::move(*Part))))
        return Err;
  return Error::success();
}

Error LazyLayer::emitStubs(Responsibility &MR, const LinkedObjects::Ref &Module,
                           const std::shared_ptr<StubTable> &Table) {
  const Target &Arch = *State.Services->Arch;
  std::unique_ptr<jitlink::LinkGraph> G =
      createGraph(Arch, Module->Name, State.Names);
  jitlink::Section &Code =
      getSection(*G, ".text", MemProt::Read | MemProt::Exec);
  jitlink::Block &Pointers = G->createMutableContentBlock(
      getSection(*G, StubPointerSection, MemProt::Read | MemProt::Write),
      MR->getSymbols().size() * PointerSize, ExecutorAddr(), PointerSize, 0);

  for (const auto &[Name, Flags] : MR->getSymbols()) {
    uint64_t Offset = Table->Trampolines.size() * PointerSize;
    auto Redirect = [&Remote = State.Remote, Table, Offset](ExecutorAddr Body) {
      return Remote.getMemoryAccess().writeUInt64s(
          {{Table->Pointers + Offset, Body.getValue()}});
    };
    Expected<ExecutorAddr> Trampoline = Ways.make(Module, Name, Redirect);
    if (!Trampoline)
      return Trampoline.takeError();
    Table->Trampolines.push_back(*Trampoline);
    support::endian::write64le(&Pointers.getAlreadyMutableContent()[Offset],
                               Trampoline->getValue());
    jitlink::Block &Jump = Arch.createJump(
        *G, Code,
        G->addAnonymousSymbol(Pointers, Offset, PointerSize, false, true));
    G->addDefinedSymbol(
        Jump, 0, Name, Jump.getSize(),
        Flags.isWeak() ? jitlink::Linkage::Weak : jitlink::Linkage::Strong,
        Flags.isExported() ? jitlink::Scope::Default : jitlink::Scope::Hidden,
        /*IsCallable=*/true, /*IsLive=*/true);
  }
  State.Live.hold(*Module, Ways.lease(Table->Trampolines));
  State.Layer->emitStubs(
      std::move(MR), std::move(G), Module,
      [Table, &Pointers] { Table->Pointers = Pointers.getAddress(); });
  return Error::success();
}

/// Whether some of its code may run where the controller can't be called.
static bool runsOutOfReach(const Input &Summary) {
  return any_of(Summary.Undefined, [](const SymbolStringPtr &Name) {
    return setsSignalHandler(*Name) ||
           is_contained({"fork", "vfork", "_Fork", "forkpty", "daemon", "clone",
                         "pthread_atfork"},
                        *Name);
  });
}

/// LLVM's resolver keeps only the part of such an argument that Neon has.
static bool passesScalableVectors(const llvm::Module &M) {
  return any_of(M, [](const Function &Each) {
    return !Each.isDeclaration() &&
           any_of(Each.getFunctionType()->subtypes(),
                  [](const Type *Part) { return Part->isScalableTy(); });
  });
}

void LazyLayer::emitLazily(Responsibility MR, ThreadSafeModule Code,
                           std::shared_ptr<Input> Summary) {
  if (Code.withModuleDo(passesScalableVectors))
    return Whole.emit(std::move(MR), std::move(Code));
  auto Module = std::make_shared<LinkedObject>();
  Module->Home = &MR->getTargetJITDylib();
  Module->Name = Code.withModuleDo(
      [](const llvm::Module &M) { return M.getModuleIdentifier(); });
  Module->Offered = MR->getSymbols();
  if (Module->Offered.contains(MR->getInitializerSymbol()))
    Module->Initializer = MR->getInitializerSymbol();
  Module->IsCompiledAtOnce = Summary && runsOutOfReach(*Summary);
  auto Table = std::make_shared<StubTable>();
  Module->CompileAll = [&Ways = Ways, Table] {
    if (!Table->IsCompiled.exchange(true))
      for (ExecutorAddr Each : Table->Trampolines)
        Ways.follow(Each);
  };
  std::shared_ptr<void> Bodies = createBodies(*Module);

  Error Err = State.Live.add(Module, *MR);
  if (Summary)
    for (const Piece &Common : Summary->Commons)
      if (!Err)
        Err = checkCommon(State, *Module, Common.Name, Common.Size);
  if (!Err) {
    State.Live.hold(*Module, std::move(Bodies));
    State.Live.hold(*Module, std::move(Summary));
    Err = addBodies(*MR, Module, std::move(Code));
  }
  if (!Err && !MR->getSymbols().empty())
    Err = emitStubs(MR, Module, Table);
  if (Err)
    State.Errors.fail({*MR}, std::move(Err));
}

void installLazyLayer(LLLazyJIT &JIT, JITState &State,
                      LazyCallThroughManager &Calls, Trampolines &Ways) {
  auto New = std::make_unique<LazyLayer>(JIT, State, Calls, Ways);
  lazyLayer(JIT) = std::move(New);
}

} // namespace outboard
