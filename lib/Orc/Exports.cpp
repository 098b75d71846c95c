//===- Exports.cpp - What libraries see of a JIT --------------------------===//

#include "Orc/Exports.h"
#include "Controller/RemoteLibraries.h"
#include "Orc/JITState.h"
#include "outboard/Call.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

Error unusedAllocator(StringRef File) {
  return createStringError(File + ": its malloc comes too late to replace "
                                  "libc's; load an allocator with LD_PRELOAD");
}

Error checkForOwnStack(StringRef File, StringRef Import) {
  if (Import != "pthread_attr_setstack" &&
      Import != "pthread_attr_setstackaddr")
    return Error::success();
  return createStringError(
      File + ": a stack from " + Import +
      " has no room for a JIT's thread-local variables, and is left unused");
}

/// What libc and libstdc++ are meant to take from a program.
static bool isReplaceable(StringRef Name) {
  for (StringRef Operator : {"_Znwm", "_Znam", "_ZdlPv", "_ZdaPv"})
    if (Name.starts_with(Operator))
      return Name.size() == Operator.size() ||
             StringRef("mSR").contains(Name[Operator.size()]);
  return Name.starts_with("argp_program_") ||
         is_contained({"opterr", "optind", "optarg", "optopt",
                       "argp_err_exit_status", "error_print_progname",
                       "error_one_per_line", "obstack_alloc_failed_handler"},
                      Name);
}

template <typename Signature, typename Result, typename... Params>
uint64_t Exports::answerWith(Result (Exports::*Method)(Params...)) {
  auto Answer = [this, Method,
                 &Work = ExecutorAccess::background(State.Remote)](
                    ArrayRef<char> Bytes) -> WrapperBuffer {
    // Once the work has been stopped, this may be gone.
    BackgroundWork::Scope Busy(Work, /*IsNew=*/true);
    if (!Busy || !detail::SPSSignature<Signature>::checkArguments(Bytes))
      return detail::mismatchedArguments();
    return shared::WrapperFunction<Signature>::handle(
        Bytes.data(), Bytes.size(),
        [&](Params... Arguments) { return (this->*Method)(Arguments...); });
  };
  return State.TheSession.exposed().add({Answer});
}

Error Exports::enable() {
  using namespace service;
  IsEnabled = State.TheSession.launched().offers(BindLibraries);
  if (!IsEnabled)
    return Error::success();
  Resources &Contents = State.Services->Contents;
  return Contents.add<BindLibrariesSignature>(
      {Contents.newKey(), "a JIT"}, BindLibraries,
      answerWith<FindSymbolSignature>(&Exports::findSymbol),
      answerWith<DescribeAddressSignature>(&Exports::describeAddress),
      answerWith<SupplyImportsSignature>(&Exports::supplyImports));
}

void Exports::close() {
  IsEnabled = false;
  Wishes.clear();
  Unresolved.clear();
}

//===----------------------------------------------------------------------===//
// Who defines what
//===----------------------------------------------------------------------===//

void Exports::searchIn(JITDylib &JD) {
  if (&JD == Excluded)
    return;
  State.ES.runSessionLocked([&] {
    if (!LastRank)
      Program = &JD;
    if (Ranks.try_emplace(&JD, LastRank + 1).second)
      Searched[++LastRank] = &JD;
  });
}

void Exports::forget(JITDylib &JD) {
  State.ES.runSessionLocked([&] {
    Searched.erase(Ranks.lookup(&JD));
    Ranks.erase(&JD);
  });
}

JITDylib *Exports::findDefiner(const Symbol &Name, JITDylib *Asker) {
  auto Defines = [&](JITDylib *JD) {
    std::optional<SymbolEntry> Entry = peek(*JD, Name);
    if (!Entry || !Ranks.contains(JD) || !Entry->Value.getFlags().isExported())
      return false;
    // A generator may have put a library's own symbol here.
    return !Entry->isReady() || Entry->Value.getFlags().isCallable() ||
           State.Live.find(Entry->Value.getAddress());
  };
  return State.ES.runSessionLocked([&]() -> JITDylib * {
    if (Asker && Ranks.contains(Asker))
      for (auto [JD, Flags] : linkOrderOf(*Asker))
        if (Defines(JD))
          return JD;
    for (JITDylib *JD : make_second_range(Searched))
      if (Defines(JD))
        return JD;
    return nullptr;
  });
}

void Exports::noteAdding(JITDylib &JD, const SymbolFlagsMap &Symbols) {
  if (!IsEnabled || !Ranks.contains(&JD))
    return;
  for (const auto &[Name, Flags] : Symbols) {
    if (&JD == Program && !Flags.isWeak() && isReplaceable(*Name))
      Wishes.try_emplace(Name, Wish{.IsOnlyForProgram = true});
    auto Found = Wishes.find(Name);
    if (Found == Wishes.end() || !Flags.isExported())
      continue;
    Wish &Each = Found->second;
    if ((Each.IsOnlyForProgram && &JD != Program) ||
        (Each.HasWeakCopy && Flags.isWeak() && !Each.Source) ||
        (Each.Source && Each.Source != &JD && peek(*Each.Source, Name)))
      continue;
    Each.IsLate =
        !Each.Source && !Each.IsOnlyForProgram && Unconstructed.empty();
    Each.Source = &JD;
    Due.insert(Name);
    HasWork = true;
    State.noteOverdueWork();
  }
}

void Exports::want(ArrayRef<service::Import> Imports) {
  State.ES.runSessionLocked([&] {
    InputSummary Libraries;
    for (const auto &[Text, Flags] : Imports) {
      bool IsWeak = Flags & service::HasWeakCopy;
      if (isAllocator(Text))
        continue;
      Symbol Name = State.ES.intern(Text);
      Wish &Each = Wishes[Name];
      Each.IsOnlyForProgram = false;
      Each.HasWeakCopy |= IsWeak;
      JITDylib *Definer = findDefiner(Name);
      if (!Definer && (Flags & service::IsUnresolved))
        Libraries.Undefined.push_back(Name);
      if (!Definer || (Each.Source == Definer && Each.isBound()))
        continue;
      if (std::optional<SymbolEntry> Entry = peek(*Definer, Name);
          Entry && IsWeak && Entry->Value.getFlags().isWeak() &&
          Entry->State == SymbolState::NeverSearched)
        continue;
      Each.Source = Definer;
      Due.insert(Name);
    }
    if (!Libraries.Undefined.empty() && Ranks.contains(Program))
      Unresolved.push_back(State.Added->add(*Program, std::move(Libraries)));
  });
}

bool Exports::prefersLibrary(const Symbol &Name) {
  return State.ES.runSessionLocked([&] {
    auto Found = Wishes.find(Name);
    return Found != Wishes.end() && Found->second.HasWeakCopy &&
           !Found->second.Source;
  });
}

bool Exports::takeLateness(const Symbol &Name) {
  return State.ES.runSessionLocked([&] {
    auto Found = Wishes.find(Name);
    return Found != Wishes.end() && std::exchange(Found->second.IsLate, false);
  });
}

bool Exports::isBound(const Symbol &Name) {
  std::lock_guard Lock(BoundMutex);
  return Bound.contains(Name);
}

//===----------------------------------------------------------------------===//
// Binding
//===----------------------------------------------------------------------===//

Error Exports::bindDue(Effort How) {
  std::vector<std::pair<Symbol, JITDylibSP>> Chosen;
  State.ES.runSessionLocked([&] {
    auto Choose = [&](const Symbol &Name, bool MayLink) {
      const Wish &Each = Wishes[Name];
      std::optional<SymbolEntry> Entry = peek(*Each.Source, Name);
      if (Entry && (MayLink || Entry->isReady()))
        Chosen.emplace_back(Name, Each.Source);
      return Entry ? MayLink || Entry->isReady() : !Each.IsPlaceholder;
    };
    for (const Symbol &Name : Due)
      Stuck.remove(Name);
    Due.remove_if([&](const Symbol &Name) {
      return Choose(Name, How != Effort::OnlyLinked);
    });
    Stuck.remove_if([&](const Symbol &Name) {
      return Choose(Name, How == Effort::Insist && Wishes[Name].IsPlaceholder);
    });
  });

  Error Errors = Error::success();
  std::vector<service::Export> Symbols;
  std::vector<std::pair<Symbol, std::shared_ptr<void>>> Pins;
  for (const auto &[Name, Source] : Chosen) {
    Expected<ExecutorSymbolDef> Found =
        State.ES.lookup(makeJITDylibSearchOrder(Source.get()), Name);
    if (!Found) {
      Errors = joinErrors(std::move(Errors), Found.takeError());
      State.ES.runSessionLocked([&] { Stuck.insert(Name); });
      continue;
    }
    LinkedObjects::Ref Object = State.Live.find(Found->getAddress());
    if (!Object && !Found->getFlags().isCallable())
      continue;
    Symbols.emplace_back(*Name, Found->getAddress());
    Pins.emplace_back(Name, Object ? State.Live.pin(Object) : nullptr);
    // A library's destructor may call it when the controller has gone.
    if (Object && Object->CompileAll && Found->getFlags().isCallable() &&
        !Found->getFlags().isWeak() && !isReplaceable(*Name))
      Object->CompileAll();
  }
  if (Symbols.empty())
    return Errors;

  Resources &Contents = State.Services->Contents;
  Resources::Key Key = Contents.newKey();
  if (Error Err = Contents.add<service::ExportSymbolsSignature>(
          {Key, "the symbols that libraries use"}, service::ExportSymbols,
          Symbols))
    return joinErrors(std::move(Errors), std::move(Err));
  Resources::Lease Binding =
      Resources::lease([&Contents, Key] { Contents.forget({Key}); });
  State.ES.runSessionLocked([&] {
    std::lock_guard Lock(BoundMutex);
    for (auto &[Name, Pin] : Pins) {
      Wish &Each = Wishes[Name];
      Each.Pin.swap(Pin);
      Each.Binding = Binding;
      Each.IsPlaceholder = false;
      Bound.insert(Name);
    }
  });
  return Errors;
}

Error Exports::constructLibraries() {
  for (Resources &Contents = State.Services->Contents;;) {
    Address Next = State.ES.runSessionLocked([&] {
      auto IsNull = [&](const Symbol &Name) {
        return Wishes[Name].IsPlaceholder;
      };
      if (Unconstructed.empty() || any_of(Due, IsNull) || any_of(Stuck, IsNull))
        return Address();
      Address First = Unconstructed.front();
      Unconstructed.pop_front();
      return First;
    });
    if (!Next)
      return Error::success();
    // A constructor may lead to another load.
    if (Error Err = Contents.addOutOfTurn<service::ConstructLibrarySignature>(
            {Contents.newKey(), "a library's constructors"},
            service::ConstructLibrary, Next))
      return Err;
  }
}

Error Exports::settle(bool Insist) {
  if (!State.ES.runSessionLocked([&] {
        return std::exchange(HasWork, false) || (Insist && !Stuck.empty());
      }))
    return Error::success();
  Error Err = bindDue(Insist ? Effort::Insist : Effort::Link);
  return joinErrors(std::move(Err), constructLibraries());
}

bool Exports::hasWork() {
  return State.ES.runSessionLocked([&] { return HasWork; });
}

void Exports::noteLinked() {
  if (Stuck.empty())
    return;
  HasWork = true;
  State.noteOverdueWork();
}

//===----------------------------------------------------------------------===//
// Loading
//===----------------------------------------------------------------------===//

/// The loader names only the first symbol that it can't do without.
Expected<ExecutorAddr> Exports::openWithPlaceholders(StringRef Path) {
  Resources &Contents = State.Services->Contents;
  std::vector<std::string> Names;
  Resources::Key Last = 0;
  auto Set = [&](ArrayRef<std::string> To) {
    return Contents.add<service::SetPlaceholdersSignature>(
        {Last = Contents.newKey(), "a library's placeholders"},
        service::SetPlaceholders, To);
  };
  std::lock_guard Turn(LoadMutex);
  Expected<Address> Handle = openLibrary(State.TheSession, Path);
  while (Handle.errorIsA<StringError>()) {
    std::string Complaint = toString(Handle.takeError());
    StringRef Name = service::undefinedSymbolIn(Complaint);
    Handle = createStringError(Complaint);
    if (Name.empty() || is_contained(Names, Name) || isAllocator(Name) ||
        !findDefiner(State.ES.intern(Name)))
      break;
    consumeError(Handle.takeError());
    Names.push_back(Name.str());
    Contents.forget({Last});
    if (Error Err = Set(Names))
      return Err;
    Handle = openLibrary(State.TheSession, Path);
  }
  if (Names.empty())
    return Handle;
  if (Error Err = Set({}))
    return joinErrors(Handle.takeError(), std::move(Err));
  if (Handle)
    State.ES.runSessionLocked([&] {
      for (const std::string &Name : Names)
        if (Wish &Each = Wishes[State.ES.intern(Name)]; !Each.isBound())
          Each.IsPlaceholder = true;
    });
  return Handle;
}

Expected<ExecutorAddr> Exports::load(StringRef Path) {
  if (!IsEnabled)
    return openLibrary(State.TheSession, Path);
  Expected<Address> Handle = openWithPlaceholders(Path);
  if (!Handle)
    return Handle;
  auto Imports =
      State.Services->Contents
          .add<service::ListImportsSignature, std::vector<service::Import>>(
              {}, service::ListImports, *Handle);
  if (!Imports)
    return Imports.takeError();
  for (const auto &[Name, Flags] : *Imports)
    if (Error Err = checkForOwnStack(Path, Name))
      State.ES.reportError(std::move(Err));
    else if ((Flags & service::IsReplaced) &&
             (Name == "malloc" || !isAllocator(Name)))
      State.ES.reportError(
          Name == "malloc"
              ? unusedAllocator(Path)
              : createStringError(Path + ": its " + Name +
                                  " comes too late to replace libc's; load it "
                                  "with LD_PRELOAD"));
  want(*Imports);
  // Linking would fail now: the library isn't yet in anybody's link order.
  if (Error Err = bindDue(Effort::OnlyLinked))
    return Err;
  bool MustWait = State.ES.runSessionLocked([&] {
    Unconstructed.push_back(*Handle);
    return HasWork |= !Due.empty();
  });
  if (MustWait)
    State.noteOverdueWork();
  else if (Error Err = constructLibraries())
    return Err;
  return Handle;
}

//===----------------------------------------------------------------------===//
// The executor's queries
//===----------------------------------------------------------------------===//

ExecutorAddr Exports::findSymbol(Address Caller, const std::string &Text) {
  LinkedObjects::Ref Asker = State.Live.find(Caller);
  Symbol Name = State.ES.intern(Text);
  JITDylib *Definer = findDefiner(Name, Asker ? Asker->Home.get() : nullptr);
  if (!Definer)
    return {};
  auto Found = State.ES.lookup(makeJITDylibSearchOrder(Definer), Name);
  if (!Found)
    return State.Errors.reportUnasked(Found.takeError()), Address();
  if (errorToBool(State.prepareCaller()))
    return {};
  return Found->getAddress();
}

service::AddressDescription Exports::describeAddress(Address At) {
  auto [Object, Start, Covering] = State.Live.describe(At);
  if (!Object)
    return {};
  if (!Covering.Name || !Covering.Value.getFlags().isExported())
    return {Object->Name, Start, "", Address()};
  return {Object->Name, Start, (*Covering.Name).str(),
          Covering.Value.getAddress()};
}

bool Exports::supplyImports(const std::vector<service::Import> &Imports) {
  // A plugin may be closed, so its own copy of a weak symbol never serves.
  std::vector<service::Import> Defined;
  for (const std::string &Name : make_first_range(Imports))
    if (!isAllocator(Name) && findDefiner(State.ES.intern(Name)))
      Defined.emplace_back(Name, 0);
  want(Defined);
  if (Error Err = bindDue(Effort::Link))
    return State.Errors.reportUnasked(std::move(Err)), false;
  return !errorToBool(State.prepareCaller()) &&
         Defined.size() == Imports.size();
}

} // namespace outboard
