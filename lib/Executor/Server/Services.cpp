//===- Services.cpp - All that one session offers -------------------------===//

#include "Executor/Server/Services.h"
#include "Executor/Arch/Arch.h"
#include "Executor/Glibc/DynamicLoader.h"
#include "Executor/JIT/Calls.h"
#include "Protocol/ProgramServices.h"

#include "llvm/TargetParser/Host.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

Services::Services(ServiceTable &Table, ControllerPeer &Controller)
    : Table(Table), Debuggers(Controller), Bindings(Controller, *Handlers),
      Dylibs(Controller, Repeatable, Bindings),
      Callbacks(Controller, Repeatable) {
  publishStock();
  publishOwn();
}

Services::~Services() {
  // Freeing memory runs its actions, which are services like any other.
  ServiceTable::CallScope AsCall(Table);
  for (auto &Service : reverse(Adopted))
    consumeError(Service->shutdown());
}

ExecutorAddrRange Services::reserveForJIT() {
  // First, or the arena would take the place just below the thread pointer.
  Threads->reserve();
  return Memory.reserve();
}

void Services::beforeFork() {
  Handlers->beforeFork();
  Threads->beforeFork();
}

void Services::afterFork(bool IsChild) {
  Threads->afterFork(IsChild);
  Handlers->afterFork(IsChild);
  if (IsChild)
    Calls.forked();
}

void Services::publishForCheckpoints() {
  using namespace service;
  Table.provide(Repeatable);
  Table.publish<ReserveZoneSignature, &Zone::reserve>(ReserveZone);
  Table.publish<LoadLibrarySignature, &Libraries::load>(LoadLibrary);
  Table.publish<RepeatLoadSignature, &Libraries::repeatLoad>(RepeatLoad);
  Table.publish<void(), flushStreams>(FlushStreams);
}

void Services::publishForLibraries() {
  using namespace service;
  Table.provide(Bindings);
  Table.publish<BindLibrariesSignature, &LibraryBindings::enable>(
      BindLibraries);
  Table.publish<SetPlaceholdersSignature, &LibraryBindings::setPlaceholders>(
      SetPlaceholders);
  Table.publish<ExportSymbolsSignature, &LibraryBindings::exportSymbols>(
      ExportSymbols);
  Table.publish<ListImportsSignature, &Libraries::listImports>(ListImports);
  Table.publish<ConstructLibrarySignature, &Libraries::construct>(
      ConstructLibrary);
  for (auto [Name, Service] : LoaderFunctions)
    Table.publishAddress(Service, LibraryBindings::replacementFor(Name));
}

bool Services::runsUsersCode(uint64_t Tag) const {
  std::optional<StringRef> Name = Table.findName(Tag);
  return !Name || service::entersUsersCode(*Name) ||
         *Name == service::ConstructLibrary;
}

static ServiceTable::RawResult callDynamic(const char *Bytes, size_t Size) {
  return ServiceTable::object<DynamicCalls>().call({Bytes, Size}).release();
}

static service::CPUDescription describeCPU() {
  service::CPUDescription CPU{sys::getHostCPUName().str(), {}};
  for (const auto &[Name, IsPresent] : sys::getHostCPUFeatures())
    CPU.second.push_back(((IsPresent ? "+" : "-") + Name).str());
  return CPU;
}

static void constructStub() {
  ServiceTable::object<ProgramLoader>().deferNewLibraries();
}

void Services::publishOwn() {
  using namespace service;
  Table.publishWrapper(CallFunction, runPlainCall, isPlainCall);
  Table.provide(Calls);
  // It checks its own arguments, as it finds out what they should be.
  Table.publishWrapper(CallDynamic, callDynamic,
                       [](ArrayRef<char>) { return true; });
  Table.provide(Streams);
  Table.publish<void(), &StandardStreams::merge>(MergeOutput);
  Table.publish<void(), unbufferOutput>(UnbufferOutput);
  Table.publish<void(), flushOutput>(FlushOutput);
  Table.publish<DescribeCPUSignature, describeCPU>(DescribeCPU);
  Table.publishAddress(Reenter, arch::keepingVectorRegisters(reenter));
  Table.publish<ResetSignalHandlersSignature, resetSignalHandlers>(
      ResetSignalHandlers);
  Table.publish<ResolveIndirectFunctionsSignature, resolveIndirectFunctions>(
      ResolveIndirectFunctions);
  for (const char *Name : CPUFeatureSymbols)
    if (void *Found = findCPUFeatureSymbol(Name))
      Table.publishAddress(Name, Found);

  Table.provide(Memory);
  Table.publish<CommitMemorySignature, &Arena::commit>(CommitMemory);
  Table.publish<ReleaseMemorySignature, &Arena::release>(ReleaseMemory);
  Table.publish<CopyMemorySignature, Arena::copy>(CopyMemory);

  Table.provide(Debuggers);
  Table.publish<AddDebugObjectSignature, &Debugging::addObject>(AddDebugObject);
  Table.publish<RemoveDebugObjectSignature, &Debugging::removeObject>(
      RemoveDebugObject);
  Table.publish<void(), &Debugging::allowDebugger>(AllowDebugger);
  Table.publish<AwaitDebuggerSignature, &Debugging::awaitDebugger>(
      AwaitDebugger);
  Table.publish<AppendToPerfMapSignature, &Debugging::appendToPerfMap>(
      AppendToPerfMap);

  Table.provide(*Handlers);
  Table.publishAddress(ExitHandlerTable, Handlers.get());
  Table.publishAddress(AtExit, ExitHandlers::atExit);
  Table.publishAddress(AtThreadExit, ExitHandlers::atThreadExit);
  Table.publishAddress(OnExit, ExitHandlers::onExit);
  Table.publish<AddDestructorsSignature, &ExitHandlers::addDestructors>(
      AddDestructors);
  Table.publish<AddressListSignature, &ExitHandlers::runInitializers>(
      RunInitializers);
  Table.publish<SpareExitHandlersSignature, &ExitHandlers::spare>(
      SpareExitHandlers);
  Table.publish<AddressListSignature, &ExitHandlers::runFor>(RunExitHandlers);
  Table.publish<ForgetExitHandlersSignature, &ExitHandlers::forget>(
      ForgetExitHandlers);

  Table.provide(*Threads);
  Table.publish<ThreadLocalAreasSignature, &ThreadLocals::listAreas>(
      ThreadLocalAreas);
  Table.publish<DefineThreadLocalsSignature, &ThreadLocals::define>(
      DefineThreadLocals);
  Table.publish<UndefineThreadLocalsSignature, &ThreadLocals::undefine>(
      UndefineThreadLocals);
  Table.publish<FindThreadLocalSignature, &ThreadLocals::findInLibrary>(
      FindThreadLocal);

  Table.provide(Program);
  Table.publishAddress(StubConstructor, constructStub);
  Table.publish<AppendStubSignature, &ProgramLoader::appendStub>(AppendStub);
  Table.publish<OpenProgramSignature, &ProgramLoader::open>(OpenProgram);
  Table.publish<WriteProgramSignature, &ProgramLoader::write>(WriteProgram);
  Table.publish<CopyVariablesSignature, &ProgramLoader::copyVariables>(
      CopyVariables);
  Table.publish<StartProgramSignature, &ProgramLoader::prepare>(StartProgram);

  Table.provide(Mapped);
  Table.publish<MapZerosSignature, &MappedBuffers::mapZeros>(MapZeros);
  Table.publish<MapSegmentSignature, &MappedBuffers::mapSegment>(MapSegment);
  Table.publish<MapFileSignature, &MappedBuffers::mapFile>(MapFile);
  Table.publish<AttachBufferSignature, &MappedBuffers::attach>(AttachBuffer);
  Table.publish<DetachBufferSignature, &MappedBuffers::unmap>(DetachBuffer);

  Table.provide(Callbacks);
  Table.publish<MakeThunkSignature, &Thunks::make>(MakeThunk);
  Table.publish<MakeDynamicThunkSignature, &Thunks::makeDynamic>(
      MakeDynamicThunk);

  Table.provide(Unwinding);
  Table.publish<AddUnwindIndexSignature, &UnwindTables::addIndex>(
      AddUnwindIndex);
  Table.publish<RemoveUnwindIndexSignature, &UnwindTables::removeIndex>(
      RemoveUnwindIndex);
}

} // namespace outboard
