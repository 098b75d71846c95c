//===- Code.cpp - What has been added to an executor ----------------------===//

#include "C/Code.h"
#include "C/ArchiveGenerator.h"
#include "Orc/ExecutorAccess.h"
#include "Orc/Internals.h"
#include "Orc/JITState.h"
#include "Support/Demangle.h"
#include "Support/Error.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/TargetSelect.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard::capi {

#define OUTBOARD_LINKED(Name) ::Name,
static constexpr LLVMFunctions OwnLLVM = {
    OUTBOARD_LLVM_FUNCTIONS(OUTBOARD_LINKED)};
#undef OUTBOARD_LINKED

Expected<std::unique_ptr<Code>>
Code::create(std::unique_ptr<RemoteExecutor> Remote, std::string Optimization) {
  static std::once_flag Registered;
  std::call_once(Registered, [] {
#define OUTBOARD_BACKEND(Name)                                                 \
  LLVMInitialize##Name##TargetInfo();                                          \
  LLVMInitialize##Name##Target();                                              \
  LLVMInitialize##Name##TargetMC();                                            \
  LLVMInitialize##Name##AsmPrinter();                                          \
  LLVMInitialize##Name##AsmParser();
#include "Backends.def"
  });
  LLJITBuilder Builder;
  if (Error Err = configure(Builder, std::move(Remote)))
    return Err;
  IROptions ForIR{Target::find(Builder.JTMB->getTargetTriple().str()),
                  Builder.JTMB->getCPU(),
                  Builder.JTMB->getFeatures().getString(),
                  std::move(Optimization)};
  Expected<std::unique_ptr<LLJIT>> JIT = Builder.create();
  if (!JIT)
    return JIT.takeError();
  return std::unique_ptr<Code>(new Code(std::move(*JIT), std::move(ForIR)));
}

Code::Code(std::unique_ptr<LLJIT> NewJIT, IROptions ForIR)
    : JIT(std::move(NewJIT)), Remote(executorOf(*JIT)),
      Main(JIT->getMainJITDylib()), ForIR(std::move(ForIR)) {}

Code::~Code() {
  // A generator holds a tracker, and none may outlast its JITDylib.
  for (Module &Each : make_second_range(Modules))
    if (Each.Members)
      Main.removeGenerator(*Each.Members);
}

Code::ModuleID Code::record(Module New) {
  noteChange();
  std::lock_guard Lock(Mutex);
  Modules.emplace(++LastID, std::move(New));
  return LastID;
}

Error Code::addTo(const ResourceTrackerSP &Tracker, MemoryBufferRef File,
                  bool IsIR) {
  TargetChoice Choice{ForIR.CPUArch, "the executor"};
  std::string Compiled;
  if (IsIR)
    if (Error Err =
            compileIR(OwnLLVM, File, *Choice.Arch, ForIR).moveInto(Compiled))
      return Err;
  // A copy, since the file may be rewritten before the code is linked.
  std::unique_ptr<MemoryBuffer> Object = MemoryBuffer::getMemBufferCopy(
      IsIR ? Compiled : File.getBuffer(), File.getBufferIdentifier());
  // Ours names the file and the fault, and checks more than ORC does.
  Expected<std::unique_ptr<ObjectFile>> Parsed = ObjectFile::parse(*Object);
  if (!Parsed)
    return Parsed.takeError();
  if (Error Err = Choice.check((*Parsed)->name(), (*Parsed)->target()))
    return Err;
  return JIT->addObjectFile(Tracker, std::move(Object));
}

Expected<Code::ModuleID> Code::addAlone(MemoryBufferRef File, bool IsIR) {
  ResourceTrackerSP Tracker = Main.createResourceTracker();
  if (Error Err = addTo(Tracker, File, IsIR))
    return Err;
  return record({Tracker});
}

Expected<Code::ModuleID> Code::addIR(MemoryBufferRef File) {
  return addAlone(File, /*IsIR=*/true);
}

Expected<Code::ModuleID> Code::addArchive(MemoryBufferRef File) {
  ResourceTrackerSP Tracker = Main.createResourceTracker();
  auto Members = ArchiveGenerator::create(File, [this, Tracker](
                                                    MemoryBufferRef Member) {
    noteChange();
    return addTo(Tracker, Member,
                 expectedToOptional(identifyInput(Member)) == InputKind::IR);
  });
  if (!Members)
    return Members.takeError();
  return record({Tracker, &Main.addGenerator(std::move(*Members))});
}

Expected<Code::ModuleID> Code::addContents(MemoryBufferRef File) {
  Expected<InputKind> Kind = identifyInput(File);
  if (!Kind)
    return Kind.takeError();
  switch (*Kind) {
  case InputKind::Object:
  case InputKind::IR:
    return addAlone(File, *Kind == InputKind::IR);
  case InputKind::Archive:
    return addArchive(File);
  case InputKind::SharedLibrary:
    return inputError(File, "a shared library can only be added by its path");
  case InputKind::Text:
    return inputError(File, "is text, but not LLVM IR; compile source code "
                            "first, with -c -fPIC");
  }
  llvm_unreachable("invalid InputKind");
}

Expected<Code::ModuleID> Code::addFile(StringRef Path) {
  FileStore Files;
  Expected<MemoryBufferRef> File = Files.open(Path);
  if (!File)
    return File.takeError();
  if (expectedToOptional(identifyInput(*File)) != InputKind::SharedLibrary)
    return addContents(*File);
  // The executor may be in another directory.
  SmallString<128> Absolute(Path);
  if (std::error_code EC = sys::fs::make_absolute(Absolute))
    return createFileError(Path, EC);
  return addLibrary(std::string(Absolute));
}

/// Zero for a library that isn't at that path on this machine.
static sys::TimePoint<> modificationTime(StringRef Library) {
  sys::fs::file_status Status;
  if (!Library.contains('/') || sys::fs::status(Library, Status))
    return {};
  return Status.getLastModificationTime();
}

Expected<Code::ModuleID> Code::addLibrary(const std::string &Name) {
  // ORC would give the JITDylib of that name, which is no library.
  if (is_contained({Main.getName(), std::string()}, Name))
    return makeError("'" + Name + "' is not the name of a library");
  if (std::lock_guard Lock(Mutex); LibraryTimes.contains(Name) &&
                                   LibraryTimes[Name] != modificationTime(Name))
    return makeError(Name + " has changed since it was loaded, and a library "
                            "stays loaded; give the new one another name");
  Expected<JITDylib &> Library = JIT->loadPlatformDynamicLibrary(Name.c_str());
  if (!Library)
    return Library.takeError();
  Main.addToLinkOrder(*Library);
  std::unique_lock Lock(Mutex);
  LibraryTimes.try_emplace(Name, modificationTime(Name));
  Lock.unlock();
  return record({nullptr, nullptr, &*Library});
}

Error Code::remove(ModuleID ID) {
  std::unique_lock Lock(Mutex);
  auto Entry = Modules.extract(ID);
  Lock.unlock();
  if (!Entry)
    return Error::success();
  Module &Old = Entry.mapped();
  if (Old.Library) {
    Main.removeFromLinkOrder(*Old.Library);
    Lock.lock();
    RemovedLibraries.insert(Old.Library);
    return Error::success();
  }
  if (Old.Members)
    Main.removeGenerator(*Old.Members);
  Error Err = Old.Tracker->remove();

  Lock.lock();
  for (auto Next = Flags.begin(); Next != Flags.end();) {
    // Another thread may have added the name again by now.
    std::optional<SymbolEntry> Current = peek(Main, Next->first.first);
    bool IsGone = !Current || Current->Value.getAddress() != Next->first.second;
    std::shared_ptr<std::atomic<bool>> Flag = Next->second.lock();
    if (Flag)
      *Flag = IsGone;
    Next = Flag && !IsGone ? std::next(Next) : Flags.erase(Next);
  }
  return Err;
}

void Code::release(ModuleID ID) {
  // Its tracker goes after the lock does.
  decltype(Modules)::node_type Entry;
  std::lock_guard Lock(Mutex);
  if (auto Found = Modules.find(ID); Found != Modules.end() &&
                                     !Found->second.Members &&
                                     !Found->second.Library)
    Entry = Modules.extract(Found);
}

Error Code::define(StringRef Name, ExecutorAddr Address) {
  Error Err = detail::define(*JIT, Name, Address);
  noteChange();
  return handleErrors(std::move(Err), [&](const DuplicateDefinition &) {
    return makeError("duplicate symbol: " + abbreviate(Name));
  });
}

Error Code::runConstructors() {
  // A call must wait for the constructors that another thread is running,
  // unless it comes from a callback, which may be theirs.
  std::unique_lock Turn(ConstructorsMutex, std::defer_lock);
  if (!ExecutorAccess::callOrigin())
    Channel::WaitObserver::await(
        [&](Deadline Until) { return Turn.try_lock_until(Until.when()); });
  else if (!Turn.try_lock())
    return Error::success();
  uint64_t Seen = Changes;
  Error Err = Initialized == Seen ? Error::success() : JIT->initialize(Main);
  Initialized = Seen;
  return Err;
}

/// A removed library stays loaded, and so among the process's own symbols,
/// where it would hide the library that has taken its place.
Expected<ExecutorAddr> Code::passOverRemoved(const SymbolStringPtr &Name,
                                             ExecutorAddr Found) {
  ExecutionSession &ES = JIT->getExecutionSession();
  auto AddressIn = [&](JITDylib *Library) {
    auto Symbol = expectedToOptional(ES.lookup({Library}, Name));
    return Symbol ? Symbol->getAddress() : ExecutorAddr();
  };
  std::unique_lock Lock(Mutex);
  std::vector Removed(RemovedLibraries.begin(), RemovedLibraries.end());
  std::vector<JITDylib *> Present;
  for (const Module &Each : make_second_range(Modules))
    if (Each.Library)
      Present.push_back(Each.Library);
  Lock.unlock();
  if (!is_contained(map_range(Removed, AddressIn), Found))
    return Found;

  // A library also answers for those that it needs, so the name may be the
  // system's. libstdc++ needs all that every JIT has: libc, libm and libgcc.
  Expected<JITDylib &> System =
      JIT->loadPlatformDynamicLibrary("libstdc++.so.6");
  if (!System)
    return System.takeError();
  if (AddressIn(&*System))
    return Found;
  for (ExecutorAddr Other : map_range(Present, AddressIn))
    if (Other)
      return Other;
  return make_error<SymbolsNotFound>(ES.getSymbolStringPool(),
                                     SymbolNameVector{Name});
}

Expected<Code::Symbol> Code::lookUp(StringRef Name) {
  // Linking goes on while the session is halted.
  auto Initialize = [&] {
    return Remote.handle().halt() ? Error::success() : initialize();
  };
  if (Error Err = Initialize())
    return Err;

  ExecutionSession &ES = JIT->getExecutionSession();
  SymbolStringPtr Interned = ES.intern(Name);
  Expected<ExecutorAddr> Address =
      cantFail(JITState::of(ES))
          ->Failures.lookUpWithCause([&]() -> Expected<ExecutorAddr> {
            auto Found = ES.lookup(linkOrderOf(Main), Interned);
            if (!Found)
              return Found.takeError();
            if (peek(Main, Interned))
              return Found->getAddress();
            return passOverRemoved(Interned, Found->getAddress());
          });
  if (!Address)
    return handleErrors(Address.takeError(), [&](const SymbolsNotFound &) {
      return makeError("undefined symbol: " + abbreviate(Name) +
                       "\n>>> a function must not be static, and in C++ must "
                       "be extern \"C\" or go by its mangled name");
    });

  // It may have brought an archive's member in.
  if (Error Err = Initialize())
    return Err;

  auto IsRemoved = std::make_shared<std::atomic<bool>>();
  std::lock_guard Lock(Mutex);
  if (peek(Main, Interned)) {
    std::weak_ptr<std::atomic<bool>> &Flag = Flags[{Interned, *Address}];
    if (auto Shared = Flag.lock())
      IsRemoved = Shared;
    Flag = IsRemoved;
  }
  return Symbol{*Address, IsRemoved};
}

} // namespace outboard::capi
