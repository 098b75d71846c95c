//===- LibraryBindings.cpp - Libraries and a JIT's symbols ----------------===//

#include "Executor/JIT/LibraryBindings.h"
#include "Executor/Arch/Arch.h"
#include "Executor/Glibc/ThreadGroup.h"
#include "Executor/JIT/Calls.h"
#include "outboard/detail/SPSCall.h"

#include <cxxabi.h>

using namespace llvm;
using namespace llvm::orc;

extern "C" int __cxa_thread_atexit_impl(void (*)(void *), void *, void *);

namespace outboard {

void LibraryBindings::enable(uint64_t FindSymbol, uint64_t DescribeAddress,
                             uint64_t SupplyImports) {
  FindSymbolTag = FindSymbol;
  DescribeAddressTag = DescribeAddress;
  SupplyImportsTag = SupplyImports;
  Program = ::dlopen(nullptr, RTLD_LAZY);
  Enabled = this;
}

//===----------------------------------------------------------------------===//
// Binding
//===----------------------------------------------------------------------===//

static void rebind(ArrayRef<LoadedLibrary> Libraries,
                   function_ref<uint64_t(StringRef)> ValueOf) {
  for (const LoadedLibrary &Library : Libraries)
    Library.forEachRelocation([&](const Elf64_Rela &Relocation, StringRef Name,
                                  const uint64_t &Word) {
      uint64_t Value = Name.empty() ? 0 : ValueOf(Name);
      if (!Value)
        return;
      if (auto Bound = arch::boundValue(Relocation, Value))
        Library.overwrite(Word, *Bound);
      else if (isInt<32>(Value))
        bindThreadLocal(Library, Relocation, Word, Value);
    });
}

/// The system's own libraries repeat some of libc's, to no effect.
static bool losesToLibc(const LoadedLibrary &Library, StringRef Function) {
  static void *const Libc = ::dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
  return !Library.path().starts_with("/lib") &&
         !Library.path().starts_with("/usr/lib") &&
         ::dlsym(Libc, Function.str().c_str());
}

static std::vector<service::Import>
importsOf(ArrayRef<LoadedLibrary> Libraries) {
  std::map<StringRef, uint8_t> Imports;
  for (const LoadedLibrary &Library : Libraries)
    Library.forEachRelocation(
        [&](const Elf64_Rela &Relocation, StringRef Name, const uint64_t &) {
          const Elf64_Sym &Symbol = Library.symbolOf(Relocation);
          if (Name.empty() || Symbol.st_other != STV_DEFAULT)
            return;
          uint8_t &Flags = Imports[Name];
          bool IsStrong = ELF64_ST_BIND(Symbol.st_info) == STB_GLOBAL;
          if (Symbol.st_shndx != SHN_UNDEF && !IsStrong)
            Flags |= service::HasWeakCopy;
          if (Symbol.st_shndx != SHN_UNDEF && IsStrong &&
              ELF64_ST_TYPE(Symbol.st_info) == STT_FUNC &&
              losesToLibc(Library, Name))
            Flags |= service::IsReplaced;
          // Looking a thread-local variable up would keep it out of static TLS.
          if (Symbol.st_shndx == SHN_UNDEF && IsStrong &&
              ELF64_ST_TYPE(Symbol.st_info) != STT_TLS &&
              !::dlsym(RTLD_DEFAULT, Name.str().c_str()))
            Flags |= service::IsUnresolved;
        });
  for (const LoadedLibrary &Library : Libraries)
    if (!Library.findDefinitions("malloc").empty())
      Imports["malloc"] = service::IsReplaced;
  ::dlerror();
  return {Imports.begin(), Imports.end()};
}

int LibraryBindings::atExit(void (*Function)(void *), void *Argument,
                            void *Library) {
  Enabled.load()->Handlers.noteForeignHandler();
  return abi::__cxa_atexit(Function, Argument, Library);
}

/// An orderly end may be handled on another thread than the serving one.
int LibraryBindings::atThreadExit(void (*Function)(void *), void *Argument,
                                  void *Library) {
  if (::pthread_self() != Enabled.load()->ServingThread)
    return __cxa_thread_atexit_impl(Function, Argument, Library);
  Enabled.load()->Handlers.addForLibrary(Function, Argument);
  return 0;
}

void LibraryBindings::bind(ArrayRef<LoadedLibrary> Libraries,
                           bool MayBeClosed) {
  std::lock_guard Lock(Mutex);
  rebind(Libraries, [&](StringRef Name) {
    if (Name == "__cxa_atexit")
      return reinterpret_cast<uint64_t>(atExit);
    if (Name == "__cxa_thread_atexit" && !MayBeClosed)
      return reinterpret_cast<uint64_t>(atThreadExit);
    // A library's dlopen() must go on searching that library's own paths.
    void *Own = Name == "dlopen" ? nullptr : replacementFor(Name);
    return Own ? reinterpret_cast<uint64_t>(Own) : Exports.lookup(Name);
  });
}

void LibraryBindings::exportSymbols(
    const std::vector<service::Export> &Symbols) {
  SymbolMap New;
  std::lock_guard Lock(Mutex);
  for (const auto &[Name, Value] : Symbols)
    Exports[Name] = New[Name] = Value.getValue();
  rebind(ArrayRef<LoadedLibrary>(LoadedLibrary::all()).drop_front(),
         [&](StringRef Name) { return New.lookup(Name); });
}

//===----------------------------------------------------------------------===//
// The controller's libraries
//===----------------------------------------------------------------------===//

void LibraryBindings::setPlaceholders(const std::vector<std::string> &Names) {
  std::lock_guard Lock(Mutex);
  Placeholders = Names;
}

Expected<void *> LibraryBindings::open(const std::string &Path) {
  std::unique_lock Lock(Mutex);
  std::vector<std::string> Names = Placeholders;
  Lock.unlock();
  Expected<UnstartedLibrary> Opened =
      openUnstarted(Path, RTLD_LAZY | RTLD_GLOBAL, Names,
                    DeferredLibraries::Scope::ConstructorsAndDestructors);
  if (!Opened)
    return Opened.takeError();
  void *Handle = Opened->Handle;
  if (Opened->New.empty())
    return Handle;
  // Now or never. If there is no room, only code that uses one is told.
  for (const LoadedLibrary &Library : Opened->New)
    if (StringRef Variable = Library.findAnyThreadLocal(); !Variable.empty())
      consumeError(findStaticThreadLocal(Variable).takeError());
  bind(Opened->New, /*MayBeClosed=*/false);
  Lock.lock();
  Unstarted[Handle] = std::move(*Opened);
  return Handle;
}

std::vector<service::Import> LibraryBindings::listImports(void *Handle) {
  std::vector<LoadedLibrary> New;
  if (std::lock_guard Lock(Mutex); Unstarted.contains(Handle))
    New = Unstarted[Handle].New;
  return importsOf(New);
}

static void runConstructors(const DeferredLibraries &Libraries) {
  auto [Count, Arguments, Environment] = startArguments();
  Libraries.construct(Count, Arguments, Environment);
}

void LibraryBindings::construct(void *Handle) {
  std::unique_lock Lock(Mutex);
  auto Entry = Unstarted.extract(Handle);
  Lock.unlock();
  if (!Entry)
    return;
  HasStartedAny = true;
  runConstructors(Entry.mapped().Deferred);
  abi::__cxa_atexit(
      [](void *Libraries) {
        std::unique_ptr<DeferredLibraries>(
            static_cast<DeferredLibraries *>(Libraries))
            ->destruct();
      },
      new auto(std::move(Entry.mapped().Deferred)), nullptr);
  Handlers.moveToFront();
}

void LibraryBindings::finish() {
  if (!HasStartedAny)
    return;
  Handlers.finish(ServingThread);
  runLibcHandlers();
}

//===----------------------------------------------------------------------===//
// The loader's functions
//===----------------------------------------------------------------------===//

template <typename Signature, typename Result, typename... Ts>
Result LibraryBindings::ask(uint64_t Tag, const Ts &...Arguments) {
  Result Answer{};
  auto Send = [&](const char *Bytes, size_t Size) {
    return Controller.call(Tag, {Bytes, Size});
  };
  consumeError(
      shared::WrapperFunction<Signature>::call(Send, Answer, Arguments...));
  return Answer;
}

void *LibraryBindings::openPlugin(const char *Path, int Mode) {
  LibraryBindings *Self = Enabled;
  if (!Self || !Path || (Mode & (RTLD_NOLOAD | RTLD_DEEPBIND)))
    return ::dlopen(Path, Mode);
  auto Supply = [&](const std::vector<service::Import> &Imports) {
    return Self->ask<service::SupplyImportsSignature, bool>(
        Self->SupplyImportsTag, Imports);
  };
  for (std::vector<std::string> Supplied;;) {
    Expected<UnstartedLibrary> Opened = openUnstarted(
        Path, Mode, Supplied, DeferredLibraries::Scope::Constructors);
    if (Opened) {
      if (!Opened->New.empty())
        Supply(importsOf(Opened->New));
      Self->bind(Opened->New, /*MayBeClosed=*/true);
      Self->HasStartedAny = true;
      ::dlerror();
      runConstructors(Opened->Deferred);
      return Opened->Handle;
    }
    std::string Name(service::undefinedSymbolIn(toString(Opened.takeError())));
    // This fails in the same way, and leaves its own words for dlerror().
    if (Name.empty() || is_contained(Supplied, Name) ||
        !Supply({{Name, service::IsUnresolved}}))
      return ::dlopen(Path, Mode);
    Supplied.push_back(Name);
  }
}

void *LibraryBindings::findSymbol(void *Handle, const char *Name,
                                  void *Caller) {
  LibraryBindings *Self = Enabled;
  if (Dl_info Library; Handle == RTLD_NEXT && !::dladdr(Caller, &Library))
    return ::dlsym(RTLD_DEFAULT, Name);
  if (!Self || (Handle != RTLD_DEFAULT && Handle != Self->Program))
    return nullptr;
  auto Found = Self->ask<service::FindSymbolSignature, Address>(
      Self->FindSymbolTag, Address::fromPtr(Caller), StringRef(Name));
  ::dlerror();
  if (!Found)
    return replacementFor(Name);
  if (ThreadGroup::mayBeOffset(Found.getValue()))
    Found += reinterpret_cast<uint64_t>(__builtin_thread_pointer());
  return Found.toPtr<void *>();
}

int LibraryBindings::describeAddress(const void *Pointer, Dl_info *Info) {
  LibraryBindings *Self = Enabled;
  if (int IsKnown = ::dladdr(Pointer, Info); IsKnown || !Self)
    return IsKnown;
  auto [File, Base, Name, Start] =
      Self->ask<service::DescribeAddressSignature, service::AddressDescription>(
          Self->DescribeAddressTag, Address::fromPtr(Pointer));
  if (!Base)
    return 0;
  std::lock_guard Lock(Self->Mutex);
  auto Keep = [&](StringRef Text) {
    return Self->Strings.insert(Text).first->getKeyData();
  };
  *Info = {Keep(File), Base.toPtr<void *>(), Start ? Keep(Name) : nullptr,
           Start.toPtr<void *>()};
  return 1;
}

void *LibraryBindings::replacementFor(StringRef Name) {
  static void *const FindSymbol = arch::inFrontOfDlsym(findSymbol);
  return Name == "dlsym"    ? FindSymbol
         : Name == "dlopen" ? reinterpret_cast<void *>(openPlugin)
         : Name == "dladdr" ? reinterpret_cast<void *>(describeAddress)
                            : nullptr;
}

} // namespace outboard
