//===- StockServices.cpp - What a stock controller expects ----------------===//

#include "Executor/JIT/Calls.h"
#include "Executor/JIT/MemoryAccess.h"
#include "Executor/Server/Services.h"

#include "llvm/ExecutionEngine/Orc/TargetProcess/ExecutorSharedMemoryMapperService.h"
#include "llvm/ExecutionEngine/Orc/TargetProcess/JITLoaderGDB.h"
#include "llvm/ExecutionEngine/Orc/TargetProcess/SimpleExecutorMemoryManager.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

template <typename T>
static void publishValues(ServiceTable &Table, service::AccessNames Names) {
  Table.publish<service::WriteSignature<T>, writeValues<T>>(Names.Write);
  Table.publish<service::ReadSignature<T>, readValues<T>>(Names.Read);
}

static void publishMemoryAccess(ServiceTable &Table) {
  using namespace service;
  publishValues<uint8_t>(Table, UInt8s);
  publishValues<uint16_t>(Table, UInt16s);
  publishValues<uint32_t>(Table, UInt32s);
  publishValues<uint64_t>(Table, UInt64s);
  publishValues<uint64_t>(Table, Pointers);
  Table.publish<WriteSignature<sps::SPSString>, writeBuffers>(Buffers.Write);
  Table.publish<ReadBuffersSignature, readBuffers>(Buffers.Read);
  Table.publish<ReadSignature<sps::SPSString>, readStrings>(ReadStrings);
}

//===----------------------------------------------------------------------===//
// Libraries
//===----------------------------------------------------------------------===//

static Libraries &libraries() { return ServiceTable::object<Libraries>(); }

static Expected<ExecutorAddr> openDylib(ExecutorAddr, const std::string &Path,
                                        uint64_t Mode) {
  return libraries().open(Path, Mode);
}

static Expected<service::SymbolAddresses>
lookupSymbols(ExecutorAddr, ExecutorAddr Handle,
              const service::SymbolQuery &Names) {
  return libraries().lookup(Handle, Names);
}

static Expected<service::FlaggedAddresses>
resolveSymbols(ExecutorAddr Handle, const service::SymbolQuery &Names) {
  constexpr uint8_t Exported = 0x10;
  Expected<service::SymbolAddresses> Found = libraries().lookup(Handle, Names);
  if (!Found)
    return Found.takeError();
  service::FlaggedAddresses Flagged(Found->size());
  for (auto [From, To] : zip_equal(*Found, Flagged))
    if (From)
      To.emplace(*From, Exported, 0);
  return Flagged;
}

/// LLVM 22 and 23 call ResolveSymbols with different signatures. Only 23's
/// starts with the manager, whose address is no library's handle.
static bool startsWithManager(ArrayRef<char> Arguments) {
  ExecutorAddr First;
  return decodeSPS<service::SPSAddress>(Arguments, First) &&
         First == ExecutorAddr::fromPtr(&libraries());
}

static bool checkEitherResolve(ArrayRef<char> Arguments) {
  using namespace service;
  return startsWithManager(Arguments)
             ? detail::SPSSignature<LookupSymbolsSignature>::checkArguments(
                   Arguments)
             : detail::SPSSignature<ResolveSymbolsSignature>::checkArguments(
                   Arguments);
}

static ServiceTable::RawResult runEitherResolve(const char *Arguments,
                                                size_t Size) {
  using namespace service;
  if (startsWithManager({Arguments, Size}))
    return ServiceTable::adapter<LookupSymbolsSignature, lookupSymbols>(
        Arguments, Size);
  return ServiceTable::adapter<ResolveSymbolsSignature, resolveSymbols>(
      Arguments, Size);
}

static void publishLibraries(ServiceTable &Table, Libraries &Dylibs) {
  using namespace service;
  Table.provide(Dylibs);
  Table.publishAddress(service::DylibManager.InLLVM22, &Dylibs);
  Table.publishAddress(service::DylibManager.InLLVM23, &Dylibs);
  Table.publish<OpenDylibSignature, openDylib>(OpenDylib.InLLVM22);
  Table.publish<OpenDylibSignature, openDylib>(OpenDylib.InLLVM23);
  Table.publishWrapper(ResolveSymbols, runEitherResolve, checkEitherResolve);
  Table.publish<LookupSymbolsSignature, lookupSymbols>(LookupSymbols);
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

namespace {
/// Publishes what LLVM's services list, under names that don't depend on which
/// LLVM that is.
struct Republisher {
  void address(service::Renamed Names) const {
    for (const char *Name : {Names.InLLVM22, Names.InLLVM23})
      Table.publishAddress(Name, find(Names).toPtr<void *>());
  }
  template <typename Signature> void wrapper(service::Renamed Names) const {
    for (const char *Name : {Names.InLLVM22, Names.InLLVM23})
      Table.publishWrapper(Name, find(Names).toPtr<ServiceTable::Wrapper *>(),
                           detail::SPSSignature<Signature>::checkArguments);
  }
  template <typename Signature> void wrapper(const char *Name) const {
    wrapper<Signature>({Name, Name});
  }
  ExecutorAddr find(service::Renamed Names) const {
    for (const char *Name : {Names.InLLVM22, Names.InLLVM23})
      if (ExecutorAddr Found = Listed.lookup(Name))
        return Found;
    reportFatalInternalError(Twine("this LLVM has no service named ") +
                             Names.InLLVM22);
  }

  ServiceTable &Table;
  StringMap<ExecutorAddr> Listed;
};
} // namespace

static void publishMemoryManagers(const Republisher &Publish) {
  using namespace service;
  Publish.address(service::MemoryManager);
  Publish.wrapper<ReserveMemorySignature>(ReserveMemory);
  Publish.wrapper<InitializeMemorySignature>(InitializeMemory);
  Publish.wrapper<ReleaseReservationsSignature>(DeinitializeMemory);
  Publish.wrapper<ReleaseReservationsSignature>(ReleaseReservations);

  Publish.address({Mapper, Mapper});
  Publish.wrapper<ReserveMemorySignature>(MapperReserve);
  Publish.wrapper<MapperInitializeSignature>(MapperInitialize);
  Publish.wrapper<ReleaseReservationsSignature>(MapperDeinitialize);
  Publish.wrapper<ReleaseReservationsSignature>(MapperRelease);
}

void Services::publishStock() {
  using namespace service;
  Table.publish<RunAsMainSignature, outboard::runAsMain>(RunAsMain);
  Table.publish<RunAsVoidFunctionSignature, outboard::runAsVoidFunction>(
      RunAsVoidFunction);
  Table.publish<RunAsIntFunctionSignature, outboard::runAsIntFunction>(
      RunAsIntFunction);
  Table.publish<EHFrameSignature, &UnwindTables::addEHFrame>(RegisterEHFrame);
  Table.publish<EHFrameSignature, &UnwindTables::removeEHFrame>(
      DeregisterEHFrame);
  Table.publishAddress(RegisterWithGDB,
                       llvm_orc_registerJITLoaderGDBAllocAction);
  publishMemoryAccess(Table);
  publishLibraries(Table, Dylibs);

  Adopted.push_back(
      std::make_unique<rt_bootstrap::SimpleExecutorMemoryManager>());
  Adopted.push_back(
      std::make_unique<rt_bootstrap::ExecutorSharedMemoryMapperService>());
  Republisher Publish{Table};
  for (auto &Service : Adopted)
    Service->addBootstrapSymbols(Publish.Listed);
  publishMemoryManagers(Publish);
}

} // namespace outboard
