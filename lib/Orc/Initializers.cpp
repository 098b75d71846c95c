//===- Initializers.cpp - Which constructors and destructors are due ------===//

#include "Orc/Initializers.h"
#include "Orc/Internals.h"
#include "Protocol/Services.h"
#include "outboard/Errors.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

using Slots = ObjectTables::Slots;

/// A module that moves keeps its place in the order.
Initializers::ObjectID Initializers::idFor(const JITDylib &JD,
                                           const SymbolStringPtr &Name) {
  if (holdsLazyCode(JD))
    for (auto &[Origin, State] : Dylibs)
      if (holdsLazyCode(JD, Origin) && State.ByName.contains(Name))
        return State.ByName[Name];
  return NextID++;
}

void Initializers::await(JITDylib &JD, ResourceKey Owner, SymbolStringPtr Name,
                         bool IsUnasked) {
  std::lock_guard Lock(Mutex);
  Dylib &State = Dylibs[&JD];
  // It has been defined again after a failure.
  if (State.ByName.contains(Name))
    return;
  ObjectID ID = idFor(JD, Name);
  if (IsUnasked) {
    State.Unasked.insert(ID);
    HasUnasked = true;
  }
  State.ByName[Name] = ID;
  State.ByOwner[Owner].push_back(ID);
  State.Awaited.insert(ID);
  State.Objects[ID].Name = std::move(Name);
}

void Initializers::noteMissing(JITDylib &JD, const SymbolStringPtr &Name,
                               SymbolNameVector Missing) {
  std::lock_guard Lock(Mutex);
  Dylib &State = Dylibs[&JD];
  auto Known = State.ByName.find(Name);
  if (Known == State.ByName.end())
    return;
  Object &Undone = State.Objects[Known->second];
  Undone.Tables = {};
  Undone.Missing = std::move(Missing);
  if (Undone.WasReported && State.Awaited.erase(Known->second))
    State.Failed.insert(Known->second);
}

Initializers::ObjectID Initializers::orderOf(JITDylib &JD,
                                             const SymbolStringPtr &Name) {
  std::lock_guard Lock(Mutex);
  return Dylibs[&JD].ByName.lookup_or(Name, NextID);
}

void Initializers::addLinked(JITDylib &JD, ResourceKey Owner,
                             const SymbolStringPtr &Name, ObjectTables Tables) {
  if (Tables.Constructors.empty() && Tables.Destructors.empty() &&
      !Tables.Handle)
    return;
  std::lock_guard Lock(Mutex);
  Dylib &State = Dylibs[&JD];
  if (auto Known = State.ByName.find(Name); Known != State.ByName.end()) {
    State.Objects[Known->second].Tables = std::move(Tables);
    // initialize() has been asked to run it already.
    if (State.Failed.erase(Known->second)) {
      State.Awaited.insert(Known->second);
      State.Unasked.insert(Known->second);
      HasUnasked = true;
    }
    return;
  }
  ObjectID ID = NextID++;
  State.ByOwner[Owner].push_back(ID);
  if (!Tables.Constructors.empty()) {
    State.Due.insert(ID);
    State.Unasked.insert(ID);
    HasUnasked = true;
  }
  State.Objects[ID].Tables = std::move(Tables);
}

void Initializers::Dylib::erase(ObjectID ID) {
  if (auto Erased = Objects.extract(ID))
    ByName.erase(Erased.mapped().Name);
  for (std::set<ObjectID> *Each : {&Awaited, &Due, &Failed, &Unasked})
    Each->erase(ID);
}

void Initializers::remove(JITDylib &JD, ResourceKey Owner) {
  std::lock_guard Lock(Mutex);
  Dylib &State = Dylibs[&JD];
  for (ObjectID ID : State.ByOwner.lookup(Owner))
    State.erase(ID);
  State.ByOwner.erase(Owner);
}

void Initializers::transfer(JITDylib &JD, ResourceKey To, ResourceKey From) {
  std::lock_guard Lock(Mutex);
  Dylib &State = Dylibs[&JD];
  SmallVector<ObjectID, 1> Moved = State.ByOwner.lookup(From);
  State.ByOwner.erase(From);
  if (!Moved.empty())
    State.ByOwner[To].append(Moved);
}

void Initializers::forget(JITDylib &JD) {
  std::lock_guard Lock(Mutex);
  Dylibs.erase(&JD);
  Roots.erase(&JD);
}

bool Initializers::linkNext(ArrayRef<JITDylibSP> Order, Selection Which,
                            Error &Errors) {
  std::unique_lock Lock(Mutex);
  ObjectID ID = 0;
  const auto *Found = find_if(Order, [&](const JITDylibSP &JD) {
    const Dylib &State = Dylibs[JD.get()];
    return any_of(
        Which == Selection::All ? State.Awaited : State.Unasked,
        [&](ObjectID Each) { return State.Awaited.contains(ID = Each); });
  });
  if (Found == Order.end())
    return false;
  JITDylib &JD = **Found;
  SymbolLookupSet Name(Dylibs[&JD].Objects[ID].Name,
                       orc::SymbolLookupFlags::WeaklyReferencedSymbol);
  Lock.unlock();
  // The symbol is ready once all that the constructors need is, too.
  Error Err = JD.getExecutionSession()
                  .lookup({{&JD, JITDylibLookupFlags::MatchAllSymbols}},
                          std::move(Name))
                  .takeError();
  Lock.lock();
  Dylib &State = Dylibs[&JD];
  if (State.Awaited.erase(ID)) {
    (Err ? State.Failed : State.Due).insert(ID);
    State.Objects[ID].WasReported = bool(Err);
  }
  Errors = joinErrors(std::move(Errors), std::move(Err));
  return true;
}

void Initializers::awaitMended(JITDylib &JD) {
  std::unique_lock Lock(Mutex);
  for (ObjectID ID : to_vector(Dylibs[&JD].Failed)) {
    if (!Dylibs[&JD].Failed.contains(ID))
      continue;
    SymbolLookupSet Missing(Dylibs[&JD].Objects[ID].Missing);
    Lock.unlock();
    bool IsMended =
        !Missing.empty() &&
        !errorToBool(JD.getExecutionSession()
                         .lookupFlags(LookupKind::Static, linkOrderOf(JD),
                                      std::move(Missing))
                         .takeError());
    Lock.lock();
    if (Dylib &State = Dylibs[&JD]; IsMended && State.Failed.erase(ID))
      State.Awaited.insert(ID);
  }
}

/// Priorities order one JITDylib's slots, as they do one library's.
static void appendInOrder(std::vector<ExecutorAddr> &Addresses,
                          Slots &OfDylib) {
  sortByPriority(OfDylib);
  for (auto [Priority, Address] : OfDylib)
    Addresses.push_back(Address);
}

static std::vector<ExecutorAddr> inOrder(std::map<uint64_t, Slots> ByBatch) {
  std::vector<ExecutorAddr> Addresses;
  for (Slots &Batch : make_second_range(ByBatch))
    appendInOrder(Addresses, Batch);
  return Addresses;
}

static Error runIn(ExecutorProcess &Process, StringRef Service,
                   ArrayRef<ExecutorAddr> Addresses) {
  if (Addresses.empty())
    return Error::success();
  return Process.call<service::AddressListSignature>(Service, Addresses);
}

/// From when functions are marked as run until they have been. It keeps to the
/// process that the marks are about. Make it under the lock, and end it
/// outside.
class Initializers::Run {
public:
  explicit Run(Initializers &Owner) : Owner(Owner), Process(Owner.Process) {
    ++Owner.RunsBegun;
  }
  Run(const Run &) = delete;
  ~Run() {
    std::lock_guard Lock(Owner.Mutex);
    ++Owner.RunsEnded;
  }

  Initializers &Owner;
  const ProcessRef Process;
};

Error Initializers::initialize(
    JITDylib &Root, function_ref<Error(ArrayRef<JITDylibSP>)> Prepare) {
  Error Errors = Error::success();
  std::vector<JITDylibSP> Order;
  auto LinkAwaited = [&] {
    // Linking a lazy module may add a JITDylib to the order.
    do {
      if (Error Err = Root.getReverseDFSLinkOrder().moveInto(Order))
        return Err;
    } while (linkNext(Order, Selection::All, Errors));
    return Error(Error::success());
  };
  if (Error Err = LinkAwaited())
    return joinErrors(std::move(Errors), std::move(Err));
  for (const JITDylibSP &JD : Order)
    awaitMended(*JD);
  Errors = joinErrors(std::move(Errors), Prepare(Order));
  Error Err = LinkAwaited();
  if (!Err)
    Err = runDue(Root, Order, Selection::All);
  return joinErrors(std::move(Errors), std::move(Err));
}

bool Initializers::hasUnasked() {
  std::lock_guard Lock(Mutex);
  return HasUnasked;
}

Error Initializers::initializeUnasked() {
  std::unique_lock Lock(Mutex);
  if (!std::exchange(HasUnasked, false))
    return Error::success();
  std::vector<JITDylibSP> Started(Roots.begin(), Roots.end());
  Lock.unlock();
  Error Errors = Error::success();
  for (const JITDylibSP &Root : Started)
    if (auto Order = expectedToOptional(Root->getReverseDFSLinkOrder())) {
      while (linkNext(*Order, Selection::Unasked, Errors))
        ;
      Errors = joinErrors(std::move(Errors),
                          runDue(*Root, *Order, Selection::Unasked));
    }
  return Errors;
}

Error Initializers::runDue(JITDylib &Root, ArrayRef<JITDylibSP> Order,
                           Selection Which) {
  std::map<uint64_t, Slots> ByBatch;
  std::vector<std::pair<JITDylib *, ObjectID>> Marked;
  std::unique_lock Lock(Mutex);
  Run This(*this);
  Roots.insert(&Root);
  for (const JITDylibSP &JD : Order) {
    Dylib &State = Dylibs[JD.get()];
    ++LastBatch;
    for (ObjectID ID : to_vector(State.Due)) {
      if (!State.Unasked.erase(ID) && Which == Selection::Unasked)
        continue;
      State.Due.erase(ID);
      Object &Due = State.Objects[ID];
      Due.Done.IsConstructed = true;
      if (!Due.Batch)
        Due.Batch = LastBatch;
      append_range(ByBatch[Due.Batch], Due.Tables.Constructors);
      Marked.emplace_back(JD.get(), ID);
    }
  }
  Lock.unlock();

  Error Err = runIn(*This.Process, service::RunInitializers,
                    inOrder(std::move(ByBatch)));
  // Or every later branch would run the one that crashed.
  if (std::lock_guard Again(Mutex);
      Err.isA<Halted>() && Process == This.Process)
    for (auto [JD, ID] : Marked)
      if (Dylib &State = Dylibs[JD]; State.Objects.contains(ID)) {
        State.Objects[ID].Done.IsConstructed = false;
        State.Due.insert(ID);
      }
  return Err;
}

Error Initializers::deinitialize(JITDylib &Root) {
  std::vector<JITDylibSP> OtherRoots, Order, Needed;
  {
    std::lock_guard Lock(Mutex);
    Roots.erase(&Root);
    OtherRoots.assign(Roots.begin(), Roots.end());
  }
  if (Error Err = Root.getReverseDFSLinkOrder().moveInto(Order))
    return Err;
  // That fails only for one that another thread is removing, which needs
  // nothing.
  for (const JITDylibSP &Other : OtherRoots)
    if (auto Its = expectedToOptional(Other->getDFSLinkOrder()))
      append_range(Needed, *Its);
  erase_if(Order, [&](const JITDylibSP &JD) {
    return JD != &Root && !holdsLazyCode(*JD, &Root) &&
           is_contained(Needed, JD);
  });

  std::vector<ExecutorAddr> Handles, Destructors;
  std::unique_lock Lock(Mutex);
  Run This(*this);
  for (const JITDylibSP &JD : Order) {
    Slots Due;
    for (auto &[ID, Each] : Dylibs[JD.get()].Objects) {
      if (Each.Tables.Handle)
        Handles.push_back(Each.Tables.Handle);
      if ((Each.Done.IsConstructed || Each.Tables.Constructors.empty()) &&
          !Each.Tables.Destructors.empty() &&
          !std::exchange(Each.Done.IsDestroyed, true))
        append_range(Due, Each.Tables.Destructors);
    }
    appendInOrder(Destructors, Due);
  }
  Lock.unlock();
  std::reverse(Destructors.begin(), Destructors.end());

  if (Error Err = runIn(*This.Process, service::RunExitHandlers, Handles))
    return Err;
  if (Destructors.empty())
    return Error::success();
  if (Error Err = runIn(*This.Process, service::RunInitializers, Destructors))
    return Err;
  // A destructor may have registered more.
  return runIn(*This.Process, service::RunExitHandlers, Handles);
}

std::optional<Initializers::Snapshot> Initializers::save() {
  std::lock_guard Lock(Mutex);
  if (RunsBegun != RunsEnded)
    return std::nullopt;
  Snapshot Now;
  Now.Roots = Roots;
  Now.RunsBegun = RunsBegun;
  for (const Dylib &State : make_second_range(Dylibs))
    for (const auto &[ID, Each] : State.Objects)
      if (Each.Done.IsConstructed || Each.Done.IsDestroyed)
        Now.Objects[ID] = Each.Done;
  return Now;
}

bool Initializers::hasRunSince(const Snapshot &Earlier) {
  std::lock_guard Lock(Mutex);
  return RunsBegun != Earlier.RunsBegun;
}

void Initializers::rewind(const Snapshot &To, ProcessRef Successor) {
  std::lock_guard Lock(Mutex);
  Process = std::move(Successor);
  Roots.clear();
  for (auto &[JD, State] : Dylibs) {
    if (To.Roots.contains(JD))
      Roots.insert(JD);
    for (auto &[ID, Each] : State.Objects) {
      bool HadRun =
          std::exchange(Each.Done, To.Objects.lookup(ID)).IsConstructed;
      if (Each.Done.IsConstructed)
        State.Due.erase(ID);
      else if (HadRun)
        State.Due.insert(ID);
    }
  }
}

std::vector<ExecutorAddr>
Initializers::constructorsRunSince(const Snapshot &Then) {
  std::map<uint64_t, Slots> ByBatch;
  std::unique_lock Lock(Mutex);
  for (const Dylib &State : make_second_range(Dylibs))
    for (const auto &[ID, Each] : State.Objects)
      if (Each.Done.IsConstructed && !Then.Objects.lookup(ID).IsConstructed)
        append_range(ByBatch[Each.Batch], Each.Tables.Constructors);
  Lock.unlock();
  return inOrder(std::move(ByBatch));
}

} // namespace outboard
