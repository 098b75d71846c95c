//===- RuntimeServices.cpp - The executor's services for a JIT's objects --===//

#include "Orc/RuntimeServices.h"
#include "Controller/RemoteLibraries.h"
#include "Link/Input/InputFile.h"
#include "Protocol/BindingServices.h"
#include "Protocol/Services.h"
#include "Support/Demangle.h"
#include "Support/Error.h"
#include "Support/Units.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

/// Offsets have 32 bits and a sign. Counted from here, their ranges don't wrap.
static constexpr int64_t Origin = int64_t(1) << 31;

/// An allocator counts backwards, so that an area below the thread pointer is
/// used from its near end. Some code can't reach the other.
static ExecutorAddrRange mirrored(int64_t Offset, uint64_t Size) {
  return {ExecutorAddr(Origin - Offset - Size), Size};
}

Expected<std::unique_ptr<RuntimeServices>>
RuntimeServices::create(Session &TheSession) {
  ExecutorProcess &Process = TheSession.launched();
  std::unique_ptr<RuntimeServices> New(new RuntimeServices(TheSession));
  New->Arch = Target::find(Process.setup().Triple);
  if (!New->Arch)
    return makeError("the executor is " + abbreviate(Process.setup().Triple) +
                     ", and a JIT can link only for " + supportedTargets());
  const std::pair<Address &, StringRef> Wanted[] = {
      {New->AtExit, service::AtExit},
      {New->AtThreadExit, service::AtThreadExit},
      {New->ExitHandlerTable, service::ExitHandlerTable},
      {New->ForgetExitHandlers, service::ForgetExitHandlers},
      {New->DefineThreadLocals, service::DefineThreadLocals},
      {New->UndefineThreadLocals, service::UndefineThreadLocals},
      {New->AddUnwindIndex, service::AddUnwindIndex},
      {New->RemoveUnwindIndex, service::RemoveUnwindIndex},
      {New->ResolveIndirectFunctions, service::ResolveIndirectFunctions}};
  for (auto [Service, Name] : Wanted)
    if (Error Err = Process.bootstrapSymbol(Name).moveInto(Service))
      return Err;

  const StringMap<ExecutorAddr> &Listed = Process.setup().Symbols;
  New->OnExit = Listed.lookup(service::OnExit);
  New->AddDestructors = Listed.lookup(service::AddDestructors);
  New->ResetSignalHandlers = Listed.lookup(service::ResetSignalHandlers);
  New->CopyMemory = Listed.lookup(service::CopyMemory);
  New->Reenter = Listed.lookup(service::Reenter);
  for (auto [Name, Service] : service::LoaderFunctions)
    if (Listed.contains(Service))
      New->LoaderFunctions[Name] = Listed.lookup(Service);

  using Offer = std::pair<uint64_t, std::vector<std::pair<int64_t, uint64_t>>>;
  Expected<Offer> Offered =
      New->Contents.add<service::ThreadLocalAreasSignature, Offer>(
          {}, service::ThreadLocalAreas);
  if (!Offered)
    return Offered.takeError();
  New->MaxAlignment = Offered->first;
  for (auto [Offset, Size] : Offered->second) {
    if (!isInt<32>(Offset) || Size > uint64_t(Origin - Offset))
      return Process.rejectResult(service::ThreadLocalAreas);
    if (Size == 0)
      continue;
    AreaAllocator &Added = New->Areas.emplace_back();
    Added.Whole = mirrored(Offset, Size);
    Added.Free.free(Added.Whole);
  }
  return New;
}

Expected<RuntimeServices::ThreadLocalPlace>
RuntimeServices::allocateThreadLocals(uint64_t Size, uint64_t Alignment) {
  if (Alignment > MaxAlignment)
    return makeError("a thread-local variable is aligned to " +
                     Twine(Alignment) + " bytes, and a JIT allows at most " +
                     Twine(MaxAlignment));
  Size = alignTo(std::max<uint64_t>(Size, 1), Alignment);
  std::lock_guard Lock(Mutex);
  uint64_t Largest = 0;
  for (AreaAllocator &Each : Areas) {
    if (auto Range = Each.Free.allocate(Size, Alignment))
      return ThreadLocalPlace{Contents.note(),
                              Origin - int64_t(Range->End.getValue()), Size};
    Largest = std::max(Largest, Each.Whole.size());
  }
  return makeError("there is no room for " + Twine(Size) +
                   " more bytes of thread-local variables; this executor has " +
                   formatSize(Largest) + " for all of a JIT's");
}

void RuntimeServices::free(const ThreadLocalPlace &Place) {
  ExecutorAddrRange Range = mirrored(Place.Offset, Place.Size);
  auto GiveBack = [Self = shared_from_this(), Range] {
    std::lock_guard Lock(Self->Mutex);
    find_if(Self->Areas, [&](const AreaAllocator &Each) {
      return Each.Whole.contains(Range.Start);
    })->Free.free(Range);
  };
  Contents.forget({Place.Key, Resources::lease(GiveBack)});
}

Expected<int64_t> RuntimeServices::findThreadLocal(StringRef Name) {
  std::unique_lock Lock(Mutex);
  if (int64_t Known = LibraryOffsets.lookup(Name))
    return Known;
  Lock.unlock();
  // As a resource, so that a fork which has it elsewhere is found out.
  Expected<int64_t> Offset =
      Contents.add<service::FindThreadLocalSignature, int64_t>(
          {Contents.newKey(), ("the thread-local variable " + Name).str()},
          service::FindThreadLocal, Name);
  Lock.lock();
  if (Offset)
    LibraryOffsets[Name] = *Offset;
  return Offset;
}

Expected<ExecutorAddr> RuntimeServices::findInLibraries(StringRef Name,
                                                        bool IsThreadLocal) {
  if (IsThreadLocal) {
    Expected<int64_t> Offset = findThreadLocal(Name);
    if (!Offset)
      return Offset.takeError();
    return Address(*Offset);
  }
  std::unique_lock Lock(Mutex);
  Address Handle = WholeProcess;
  Lock.unlock();
  if (!Handle)
    if (Error Err = openLibrary(TheSession, "").moveInto(Handle))
      return Err;
  Lock.lock();
  WholeProcess = Handle;
  Lock.unlock();

  auto Found = awaitResult<Expected<service::SymbolAddresses>>([&](auto Then) {
    lookupInLibrary(TheSession, Handle, {{Name.str(), true}}, std::move(Then));
  });
  if (!Found)
    return Found.takeError();
  if (std::optional<Address> First = Found->front())
    return *First;
  return makeError("no library has '" + Name + "' any more");
}

} // namespace outboard
