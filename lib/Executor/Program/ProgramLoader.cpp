//===- ProgramLoader.cpp - Becoming one program ---------------------------===//
///
/// \file
/// The executor's half of a command-line link. It loads the stub library that
/// the controller made (see Link/Image/StubLibrary.h), says what the loader
/// resolved, takes the program's bytes, and jumps to them.
///
//===----------------------------------------------------------------------===//

#include "Executor/Glibc/DeferredLibraries.h"
#include "Executor/Glibc/Overrides.h"
#include "Executor/Server/ExecutorSession.h"
#include "Protocol/ProgramServices.h"
#include "Support/Error.h"
#include "System/Descriptor.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

using namespace llvm;
using orc::ExecutorAddr;
using orc::ExecutorAddrRange;

namespace outboard {

namespace {
class ProgramLoader {
public:
  /// A process becomes one program, which outlives everything else in it.
  static ProgramLoader &get() {
    static auto *Loader = new ProgramLoader;
    return *Loader;
  }

  void appendStub(ArrayRef<char> Bytes) {
    StubBytes.append(Bytes.data(), Bytes.size());
  }
  Expected<std::vector<uint64_t>> open(ArrayRef<std::string> OverrideNames);
  void holdNewLibraries();
  void write(ExecutorAddr Address, ArrayRef<char> Bytes);
  Error prepare(uint64_t ExpectedBytes, ArrayRef<std::string> Arguments);
  [[noreturn]] void run(ExecutorAddr Start);

private:
  Expected<void *> loadStub();
  ExecutorAddrRange rangeOf(const Elf64_Phdr &Segment) const;
  void buildStartVector(ArrayRef<std::string> Arguments);

  std::string StubBytes;
  size_t OlderLibraries = 0;
  std::optional<LoadedLibrary> Stub;
  /// The stub's loadable segments, but for the first, which is its own.
  std::vector<Elf64_Phdr> ImageSegments;
  ExecutorAddrRange Image;
  uint64_t BytesWritten = 0;
  int64_t ThreadLocalOffset = 0;
  DeferredLibraries Libraries;
  Overrides Replaced;

  int Argc = 0;
  std::string ArgumentText;
  /// argv, envp and the auxiliary vector, end to end as the kernel gives them.
  std::vector<char *> StartVector;
};
} // namespace

ExecutorAddrRange ProgramLoader::rangeOf(const Elf64_Phdr &Segment) const {
  return {ExecutorAddr(Stub->base() + Segment.p_vaddr),
          alignTo(Segment.p_memsz, ::getpagesize())};
}

Expected<void *> ProgramLoader::loadStub() {
  Expected<Descriptor> File =
      Descriptor::adopt(::memfd_create("outboard-program", MFD_CLOEXEC),
                        "cannot make a file for the program");
  if (!File)
    return File.takeError();
  for (StringRef Rest = StubBytes; !Rest.empty();) {
    ssize_t Written = ::write(File->get(), Rest.data(), Rest.size());
    if (Written < 0)
      return systemError("cannot make a file for the program");
    Rest = Rest.drop_front(Written);
  }
  StubBytes = std::string();

  // The loader remembers the path, and would give the program this library if
  // it opened one of its own by the same. Hence the odd spelling.
  std::string Path = "/proc/self/fd/./" + std::to_string(File->get());
  OlderLibraries = LoadedLibrary::all().size();
  void *Handle = ::dlopen(Path.c_str(), RTLD_LAZY | RTLD_GLOBAL);
  if (!Handle) {
    StringRef Cause = ::dlerror();
    Cause.consume_front(Path + ": ");
    return makeError("the executor cannot load the program: " + Cause);
  }
  // To a debugger, that path would name one of its own descriptors.
  static char Name[] = "[program]";
  link_map *Entry = nullptr;
  if (::dlinfo(Handle, RTLD_DI_LINKMAP, static_cast<void *>(&Entry)) == 0)
    Entry->l_name = Name;
  return Handle;
}

/// Runs inside dlopen, as the stub's constructor.
void ProgramLoader::holdNewLibraries() {
  std::vector<LoadedLibrary> All = LoadedLibrary::all();
  Stub = All[OlderLibraries];
  Libraries.hold(ArrayRef(All).drop_front(OlderLibraries + 1));
}

Expected<std::vector<uint64_t>>
ProgramLoader::open(ArrayRef<std::string> OverrideNames) {
  if (Stub || !ExecutorSession::current().isOneProgram())
    return makeError("this session is not for running one program");
  Expected<void *> Handle = loadStub();
  if (!Handle)
    return Handle.takeError();
  if (Stub)
    copy_if(
        Stub->segments().drop_front(), std::back_inserter(ImageSegments),
        [](const Elf64_Phdr &Segment) { return Segment.p_type == PT_LOAD; });
  if (ImageSegments.empty())
    return makeError("the library is not a program's stub");

  ExecutorAddrRange Whole(rangeOf(ImageSegments.front()).Start,
                          rangeOf(ImageSegments.back()).End);
  if (::mprotect(Whole.Start.toPtr<void *>(), Whole.size(),
                 PROT_READ | PROT_WRITE))
    return systemError("the executor cannot make room for the program");
  Image = Whole;

  Replaced.find(*Handle, OverrideNames);
  Replaced.rebind(*Stub);
  std::vector<uint64_t> Words = {Stub->base()};
  Stub->forEachRelocation(
      [&](const Elf64_Rela &Relocation, StringRef, const uint64_t &Word) {
        Words.push_back(Word);
        if (ELF64_R_SYM(Relocation.r_info) == 0)
          ThreadLocalOffset = Word;
      });
  return Words;
}

void ProgramLoader::write(ExecutorAddr Address, ArrayRef<char> Bytes) {
  // A write that is refused shows when the bytes are counted.
  if (!Image.contains(Address) || Bytes.size() > Image.End - Address)
    return;
  uint64_t Page = alignDown(Address.getValue(), ::getpagesize());
  ::madvise(reinterpret_cast<void *>(Page),
            Address.getValue() + Bytes.size() - Page, MADV_POPULATE_WRITE);
  copy(Bytes, Address.toPtr<char *>());
  BytesWritten += Bytes.size();
}

void ProgramLoader::buildStartVector(ArrayRef<std::string> Arguments) {
  for (const std::string &Argument : Arguments)
    ArgumentText.append(Argument).push_back('\0');
  char *Next = ArgumentText.data();
  for (const std::string &Argument : Arguments)
    StartVector.push_back(std::exchange(Next, Next + Argument.size() + 1));
  StartVector.push_back(nullptr);
  Argc = Arguments.size();

  for (char **Variable = environ; Variable && *Variable; ++Variable)
    StartVector.push_back(*Variable);
  StartVector.push_back(nullptr);

  for (uint64_t Type = AT_IGNORE; Type <= AT_MINSIGSTKSZ; ++Type) {
    errno = 0;
    uint64_t Value = ::getauxval(Type);
    if (errno == 0)
      append_values(StartVector, reinterpret_cast<char *>(Type),
                    reinterpret_cast<char *>(Value));
  }
  append_values(StartVector, nullptr, nullptr);
}

Error ProgramLoader::prepare(uint64_t ExpectedBytes,
                             ArrayRef<std::string> Arguments) {
  if (Image.empty() || BytesWritten != ExpectedBytes || Arguments.empty())
    return makeError("the program has not been loaded completely");
  for (const Elf64_Phdr &Segment : ImageSegments) {
    ExecutorAddrRange Range = rangeOf(Segment);
    if (::mprotect(Range.Start.toPtr<void *>(), Range.size(),
                   LoadedLibrary::protectionOf(Segment)))
      return systemError("the executor cannot protect the program's memory");
  }
  // This thread got its copy of the variables when the image was still blank.
  for (const Elf64_Phdr &Segment : Stub->segments())
    if (Segment.p_type == PT_TLS)
      std::memcpy(static_cast<char *>(__builtin_thread_pointer()) +
                      ThreadLocalOffset,
                  rangeOf(Segment).Start.toPtr<char *>(), Segment.p_filesz);
  buildStartVector(Arguments);
  return Error::success();
}

void ProgramLoader::run(ExecutorAddr Start) {
  environ = &StartVector[Argc + 1];
  Replaced.activate();
  auto ConstructLibraries = [](int Argc, char **Argv, char **Environment) {
    get().Libraries.construct(Argc, Argv, Environment);
    std::atexit([] { get().Libraries.destruct(); });
  };
  Start.toPtr<void(int, char **, void (*)(int, char **, char **))>()(
      Argc, StartVector.data(), ConstructLibraries);
  std::abort();
}

static void appendStub(ArrayRef<char> Bytes) {
  ProgramLoader::get().appendStub(Bytes);
}

static Expected<std::vector<uint64_t>>
openProgram(const std::vector<std::string> &OverrideNames) {
  return ProgramLoader::get().open(OverrideNames);
}

static void stubConstructor() { ProgramLoader::get().holdNewLibraries(); }

static void writeProgram(ExecutorAddr Address, ArrayRef<char> Bytes) {
  ProgramLoader::get().write(Address, Bytes);
}

static Error startProgram(ExecutorAddr Start, uint64_t Bytes,
                          const std::vector<std::string> &Arguments) {
  if (Error Err = ProgramLoader::get().prepare(Bytes, Arguments))
    return Err;
  ExecutorSession::current().runAfterReply(
      [Start] { ProgramLoader::get().run(Start); });
  return Error::success();
}

void publishProgramLoader(ExecutorSession &S) {
  S.publish<service::AppendStubSignature, appendStub>(service::AppendStub);
  S.publish<service::OpenProgramSignature, openProgram>(service::OpenProgram);
  S.publishAddress(service::StubConstructor, stubConstructor);
  S.publish<service::WriteProgramSignature, writeProgram>(
      service::WriteProgram);
  S.publish<service::StartProgramSignature, startProgram>(
      service::StartProgram);
}

} // namespace outboard
