//===- ProgramLoader.cpp - Becoming one program ---------------------------===//

#include "Executor/Program/ProgramLoader.h"
#include "Executor/Arch/Arch.h"
#include "Executor/Glibc/DynamicLoader.h"
#include "Executor/Glibc/Relaunch.h"
#include "Executor/Glibc/Unwinder.h"
#include "Support/Error.h"
#include "System/Mapping.h"

#include "llvm/Support/FormatVariadic.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

using namespace llvm;
using orc::ExecutorAddr;
using orc::ExecutorAddrRange;

namespace outboard {

ExecutorAddrRange ProgramLoader::rangeOf(const Elf64_Phdr &Segment) const {
  return {ExecutorAddr(Stub->base() + Segment.p_vaddr),
          alignTo(Segment.p_memsz, ::getpagesize())};
}

void ProgramLoader::deferNewLibraries() {
  std::vector<LoadedLibrary> All = LoadedLibrary::all();
  Stub = All[OlderLibraries];
  Libraries.defer(ArrayRef(All).drop_front(OlderLibraries + 1));
}

void ProgramLoader::appendStub(ArrayRef<char> Bytes) {
  if (Stub || !IsAllowed || !StubProblem.empty())
    return;
  StringRef Piece(Bytes.data(), Bytes.size());
  StubProblem = toString(StubFile ? writeAll(StubFile.get(), Piece,
                                             "cannot store the program's stub")
                                  : createMemoryFile(Piece).moveInto(StubFile));
}

static Expected<void *> openStub(Descriptor File) {
  Expected<void *> Handle = openLibrary(File, RTLD_GLOBAL);
  if (!Handle)
    return makeError("the executor cannot load the program: " +
                     toString(Handle.takeError()));

  // Sections are for a symbolizer, which may be another process. Without them
  // the file is of no use, and the program would find it open.
  Elf64_Ehdr Header = {};
  std::ignore = ::pread(File.get(), &Header, sizeof(Header), 0);
  if (Header.e_shnum == 0) {
    renameLibrary(*Handle, "[program]");
  } else {
    File.moveOutOfTheWay();
    renameLibrary(*Handle,
                  formatv("/proc/{0}/fd/{1}", ::getpid(), File.release()));
  }
  return Handle;
}

Expected<std::vector<uint64_t>>
ProgramLoader::open(const std::vector<std::string> &OverrideNames) {
  if (Stub || !IsAllowed)
    return makeError("this session is not for running one program");
  // With no piece at all, this leaves an empty file for the loader to refuse.
  appendStub({});
  if (!StubProblem.empty())
    return makeError(StubProblem);
  OlderLibraries = LoadedLibrary::all().size();
  Expected<void *> Handle = openStub(std::exchange(StubFile, {}));
  if (!Handle)
    return Handle.takeError();
  prepareUnwinder();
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
  // These are about to be filled. A program may touch little of its data.
  for (const Elf64_Phdr &Segment : ImageSegments)
    if (ExecutorAddrRange Range = rangeOf(Segment); !(Segment.p_flags & PF_W))
      preferHugePages({Range.Start.toPtr<char *>(), Range.size()});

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

Error ProgramLoader::copyVariables(
    const std::vector<service::CopiedVariable> &Variables) {
  for (const auto &[Library, Name, Version, To] : Variables) {
    void *Handle = ::dlopen(Library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    void *From = !Handle ? nullptr
                 : Version.empty()
                     ? ::dlsym(Handle, Name.c_str())
                     : ::dlvsym(Handle, Name.c_str(), Version.c_str());
    if (!From || !Image.contains(To))
      return makeError("cannot copy the variable " + Twine(Name) + " from " +
                       Library);
    Copies.emplace_back(From, To);
  }
  return Error::success();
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

Error ProgramLoader::prepare(ExecutorAddr Start, uint64_t ExpectedBytes,
                             const std::vector<std::string> &Arguments) {
  if (Image.empty() || BytesWritten != ExpectedBytes || Arguments.empty())
    return makeError("the program has not been loaded completely");
  for (const Elf64_Phdr &Segment : ImageSegments) {
    ExecutorAddrRange Range = rangeOf(Segment);
    if (::mprotect(Range.Start.toPtr<void *>(), Range.size(),
                   LoadedLibrary::protectionOf(Segment)))
      return systemError("the executor cannot protect the program's memory");
    if (Segment.p_flags & PF_X)
      arch::flushInstructionCache(Range.Start.toPtr<char *>(), Range.size());
  }
  // This thread got its copy of the variables when the image was still blank.
  Stub->reinitializeThreadLocals(ThreadLocalOffset);
  StartRoutine = Start;
  buildStartVector(Arguments);
  return Error::success();
}

void ProgramLoader::run() {
  // A process becomes only one program, and these callbacks get no context.
  static const DeferredLibraries *Deferred = &Libraries;
  auto ConstructLibraries = [](int Argc, char **Argv, char **Environment) {
    Deferred->construct(Argc, Argv, Environment);
    std::atexit([] { Deferred->destruct(); });
  };
  environ = &StartVector[Argc + 1];
  for (auto [From, To] : Copies)
    std::memcpy(To.Start.toPtr<void *>(), From, To.size());
  Replaced.activate(OlderLibraries);
  beginCountingLeaks();
  StartRoutine.toPtr<void(int, char **, void (*)(int, char **, char **))>()(
      Argc, StartVector.data(), ConstructLibraries);
  std::abort();
}

} // namespace outboard
