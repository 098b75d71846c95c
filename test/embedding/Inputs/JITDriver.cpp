//===- JITDriver.cpp - An embedder that does as it is told ----------------===//
///
/// \file
/// Uses only the public headers. The options come first, and then each argument
/// is a step:
///
///   FILE             add an object, or IR if it ends in .ll, with a tracker
///   archive=FILE     take members from it as they are needed
///   remove=FILE      remove that tracker
///   merge=FILE       give its resources to the default tracker
///   dylib=NAME       work in that JITDylib; a new one links against main
///   init, deinit
///   call=NAME        call `int NAME(void)`, and print the result
///   start=NAME       the same, but leave it running after a millisecond
///   library=FILE     load a shared library
///   first=FILE       the same, and search it before the process
///   checkpoint=MARK, restore=MARK
///   branch=MARK,NAME call that function in a branch
///   pid              print the current process's, and wait for a line of input
///   run ARGUMENTS... initialize, call main and then exit, and end as it does
///   cycle=N,FILE,NAME   add, initialize, call and remove, N times over
///   spread=N,FILE,NAME  the same, each in a new JITDylib that stays
///
/// A step that fails prints its error, and the next goes on. JIT'd code may
/// call `void say(const char *)`, which prints here, and so keeps its place in
/// order.
///
//===----------------------------------------------------------------------===//

#include "outboard/Checkpoint.h"
#include "outboard/LLJIT.h"
#include "outboard/Launch.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"

#include <fstream>
#include <malloc.h>

using namespace llvm;
using namespace llvm::orc;
using namespace std::chrono_literals;

static const ExitOnError Check("jit-driver: ");

namespace {
class Driver {
public:
  Driver(const outboard::LaunchOptions &Options, bool IsLazy) : KeepsOrder(!Options.KeyFile.empty()) {
    if (IsLazy) {
      LLLazyJITBuilder Builder;
      Check(outboard::configure(Builder, Check(outboard::launch(Options))));
      std::unique_ptr<LLLazyJIT> New = Check(Builder.create());
      Lazy = New.get();
      JIT = std::move(New);
    } else {
      LLJITBuilder Builder;
      Check(outboard::configure(Builder, Check(outboard::launch(Options))));
      JIT = Check(Builder.create());
    }
    Dylib = &JIT->getMainJITDylib();
    Check(outboard::expose(*JIT, "say", [](ExecutorAddr Text) {
      // An older executor can't send a string by itself.
      outs() << Check(outboard::readString(outboard::caller(), Text)) + "\n";
    }));
  }

  outboard::RemoteExecutor &remote() { return outboard::executorOf(*JIT); }

  Error perform(StringRef Step) {
    auto [Verb, Operand] = Step.split('=');
    if (Verb == "init")
      return JIT->initialize(*Dylib);
    if (Verb == "deinit")
      return JIT->deinitialize(*Dylib);
    if (Verb == "remove")
      return Trackers[Operand]->remove();
    if (Verb == "merge")
      return Trackers[Operand]->transferTo(*Dylib->getDefaultResourceTracker()),
             Error::success();
    if (Verb == "dylib")
      return enterDylib(Operand), Error::success();
    if (Verb == "cycle" || Verb == "spread")
      return repeat(Operand, Verb == "cycle"), Error::success();
    if (Verb == "library")
      return Dylib->addToLinkOrder(
                 Check(JIT->loadPlatformDynamicLibrary(Operand.str().c_str()))),
             Error::success();
    if (Verb == "first")
      return Dylib->setLinkOrder(
                 {{&Check(JIT->loadPlatformDynamicLibrary(Operand.str().c_str())),
                   JITDylibLookupFlags::MatchExportedSymbolsOnly},
                  {JIT->getProcessSymbolsJITDylib().get(),
                   JITDylibLookupFlags::MatchExportedSymbolsOnly}}),
             Error::success();
    if (Verb == "archive")
      return JIT->linkStaticLibraryInto(*Dylib, Operand.str().c_str());
    if (Verb == "checkpoint")
      return outboard::checkpoint(remote()).moveInto(Marks[Operand]);
    if (Verb == "restore")
      return Marks[Operand]->restore();
    if (Verb == "branch")
      return callInBranch(Operand.split(',').first, Operand.split(',').second);
    if (Verb == "pid") {
      outs() << "pid " << *remote().handle().pid() << "\n";
      return std::getchar(), Error::success();
    }
    if (Verb != "call" && Verb != "start")
      return add(Step);
    Expected<int> Result =
        call(Operand, Verb == "start" ? 1ms : outboard::Deadline::never());
    if (KeepsOrder && Verb == "call")
      consumeError(remote().flushOutput());
    if (Result)
      outs() << Operand << " = " << *Result << "\n";
    return Result.takeError();
  }

  /// Gives the status that a shell would.
  int run(ArrayRef<char *> Arguments) {
    Error Err = [&]() -> Error {
      if (Error Err = JIT->initialize(*Dylib))
        return Err;
      ExecutorAddr Main, Exit = Check(JIT->lookup(
                             *JIT->getProcessSymbolsJITDylib(), "exit"));
      if (Error Err = lookup("main").moveInto(Main))
        return Err;
      Expected<int> Status = remote().runAsMain(
          Main, std::vector<std::string>(Arguments.begin(), Arguments.end()));
      return Status ? remote().runAsIntFunction(Exit, *Status).takeError()
                    : Status.takeError();
    }();
    std::string Cause = toString(std::move(Err));
    std::optional<outboard::Outcome> Ending = remote().handle().outcome();
    if (Ending && Ending->Kind == outboard::OutcomeKind::Exited)
      return *Ending->ExitCode;
    errs() << Cause << "\n";
    return Ending && Ending->Signal ? 128 + *Ending->Signal : 125;
  }

private:
  /// As LLJIT's, but by a way that InstrumentedLookup.cpp can replace.
  Expected<ExecutorAddr> lookup(StringRef Name) {
    Expected<ExecutorSymbolDef> Found = JIT->getExecutionSession().lookup(
        {{Dylib, JITDylibLookupFlags::MatchAllSymbols}},
        JIT->mangleAndIntern(Name));
    if (!Found)
      return Found.takeError();
    return Found->getAddress();
  }

  void enterDylib(StringRef Name) {
    Dylib = JIT->getJITDylibByName(Name);
    if (Dylib)
      return;
    Dylib = &Check(JIT->createJITDylib(Name.str()));
    Dylib->addToLinkOrder(JIT->getMainJITDylib());
  }

  Error add(StringRef File) {
    ResourceTrackerSP Tracker = Trackers[File] = Dylib->createResourceTracker();
    auto Bytes = Check(errorOrToExpected(MemoryBuffer::getFile(File)));
    if (!File.ends_with(".ll"))
      return JIT->addObjectFile(Tracker, std::move(Bytes));
    auto Context = std::make_unique<LLVMContext>();
    SMDiagnostic Problem;
    std::unique_ptr<Module> Parsed = parseIR(*Bytes, Problem, *Context);
    if (!Parsed)
      return createStringError(Problem.getMessage());
    if (Parsed->getDataLayout().isDefault())
      Parsed->setDataLayout(JIT->getDataLayout());
    ThreadSafeModule Code(std::move(Parsed), std::move(Context));
    return Lazy ? Lazy->getCompileOnDemandLayer().add(Tracker, std::move(Code))
                : JIT->addIRModule(Tracker, std::move(Code));
  }

  Expected<int> call(StringRef Name, outboard::Deadline Until = {}) {
    Expected<ExecutorAddr> Address = lookup(Name);
    if (!Address)
      return Address.takeError();
    return outboard::RemoteFunction<int()>(remote(), *Address)(Until);
  }

  Error callInBranch(StringRef Mark, StringRef Name) {
    ExecutorAddr Function = Check(JIT->lookup(*Dylib, Name));
    auto Copy = Marks[Mark]->branch();
    if (!Copy)
      return Copy.takeError();
    Expected<int> Result = outboard::RemoteFunction<int()>(**Copy, Function)();
    if (Result)
      outs() << Name << " = " << *Result << " in a branch\n";
    return Result.takeError();
  }

  /// In KiB: this process's heap, and the executor's resident set.
  std::pair<int64_t, int64_t> memoryInUse() {
    int64_t Size = 0, Resident = 0;
    std::ifstream("/proc/" + std::to_string(*remote().handle().pid()) +
                  "/statm") >>
        Size >> Resident;
    struct mallinfo2 Heap = ::mallinfo2();
    return {(Heap.uordblks + Heap.hblkhd) / 1024, Resident * 4};
  }

  void repeat(StringRef Operands, bool Removes) {
    SmallVector<StringRef> Words;
    Operands.split(Words, ',');
    int Count = std::stoi(Words[0].str());
    int64_t Sum = 0;
    std::pair<int64_t, int64_t> Before;
    for (int I = 0; I != Count; ++I) {
      if (I == Count / 4)
        Before = memoryInUse();
      if (!Removes)
        enterDylib("spread" + std::to_string(I));
      Check(add(Words[1]));
      Check(JIT->initialize(*Dylib));
      Sum += Check(call(Words[2]));
      if (Removes)
        Check(Trackers[Words[1]]->remove());
    }
    auto [Here, There] = memoryInUse();
    outs() << "sum = " << Sum << "\n";
    if (Removes)
      outs() << "growth in KiB: " << std::max<int64_t>(Here - Before.first, 0)
             << " here, " << std::max<int64_t>(There - Before.second, 0)
             << " there\n";
  }

  /// Through a server, a call's result may overtake what it has printed.
  const bool KeepsOrder;
  std::unique_ptr<LLJIT> JIT;
  LLLazyJIT *Lazy = nullptr;
  JITDylib *Dylib = nullptr;
  StringMap<ResourceTrackerSP> Trackers;
  StringMap<std::optional<outboard::Checkpoint>> Marks;
};
} // namespace

int main(int Count, char **Arguments) {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  InitializeNativeTargetAsmParser();
  outs().SetUnbuffered();

  outboard::LaunchOptions Options;

  bool IsLazy = false;
  ArrayRef<char *> Words(Arguments + 1, Arguments + Count);
  for (; !Words.empty() && Words[0][0] == '-'; Words = Words.drop_front()) {
    StringRef Word = Words[0];
    IsLazy |= Word == "--lazy";
    Options.WaitForDebugger |= Word == "--wait-for-debugger";
    Options.PerfMap |= Word == "--perf-map";
    Options.CatchExceptions |= Word == "--catch";
    if (Word.consume_front("--exec="))
      Options.ExecutorPath = Word;
    if (Word.consume_front("--memory-limit=")) // In MiB.
      Options.MemoryLimit = std::stoull(Word.str()) << 20;
    if (Word.consume_front("--library-path="))
      Options.Environment["LD_LIBRARY_PATH"] = Word.str();
    if (Word.consume_front("--connect="))
      Options.Connect = Word;
    if (Word.consume_front("--key-file="))
      Options.KeyFile = Word;
    if (Word.consume_front("--chdir="))
      Options.Directory = Word;
    if (Word.consume_front("--env="))
      Options.Environment[Word.split('=').first.str()] = Word.split('=').second;
    if (Word.consume_front("--via="))
      for (StringRef Each : split(Word, ' '))
        if (!Each.empty())
          Options.Via.push_back(Each.str());
    if (Word == "--slurm")
      Options.Slurm.emplace();
    if (Word == "--threads")
      Options.MakeDispatcher = [] {
        return std::make_unique<DynamicThreadPoolTaskDispatcher>(std::nullopt);
      };
  }

  // A relay would read ahead, and take the line that `pid` waits for.
  if (!Options.Connect.empty() || !Options.Via.empty() || Options.Slurm)
    Options.StdinFD = -1;

  auto Session = std::make_unique<Driver>(Options, IsLazy);
  outboard::ExecutorHandle Handle = Session->remote().handle();
  if (Options.PerfMap)
    outs() << "pid " << *Handle.pid() << "\n";
  for (; !Words.empty(); Words = Words.drop_front()) {
    StringRef Step = Words.front();
    if (Step == "run")
      return Session->run(Words);
    if (Error Err = Session->perform(Step))
      outs() << Step << " failed: " << toString(std::move(Err)) << "\n";
  }
  Session.reset();
  outboard::Outcome Ending = *Handle.outcome();
  outs() << "outcome " << toString(Ending.Kind) << "\n";
  if (Ending.Kind != outboard::OutcomeKind::Exited)
    outs() << Ending << "\n";
}
