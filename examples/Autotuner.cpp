// Times candidate kernels on data that is prepared once. Some of them crash and
// some hang, and a restore after each lets the search go on.

#include <outboard/Checkpoint.h>
#include <outboard/LLJIT.h>
#include <outboard/Launch.h>

#include <llvm/AsmParser/Parser.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>

#include <numeric>

using namespace llvm;
using namespace std::chrono_literals;
using std::chrono::nanoseconds;

static const ExitOnError Check("autotuner: ");

static constexpr unsigned Count = 1 << 18;

/// Sums an array Width elements at a time, and moves on by Step.
struct Candidate {
  int Width, Step;
};

static constexpr char Kernel[] = R"(
  define i32 @sum(ptr %data, i64 %count) {{
  entry:
    br label %loop
  loop:
    %i = phi i64 [0, %entry], [%next, %loop]
    %sums = phi <{0} x i32> [zeroinitializer, %entry], [%added, %loop]
    %at = getelementptr i32, ptr %data, i64 %i
    %part = load <{0} x i32>, ptr %at, align 4
    %added = add <{0} x i32> %sums, %part
    %next = add i64 %i, {1}
    %done = icmp eq i64 %next, %count
    br i1 %done, label %exit, label %loop
  exit:
    %total = call i32 @llvm.vector.reduce.add(<{0} x i32> %added)
    ret i32 %total
  })";

static orc::ThreadSafeModule parse(StringRef Text) {
  auto Context = std::make_unique<LLVMContext>();
  SMDiagnostic Problem;
  auto Module = parseAssemblyString(Text, Problem, *Context);
  return {std::move(Module), std::move(Context)};
}

static Expected<nanoseconds> measure(orc::LLJIT &JIT, orc::ExecutorAddr Data) {
  auto Sum = Check(outboard::lookup<unsigned(unsigned *, size_t)>(JIT, "sum"));
  nanoseconds Best = nanoseconds::max();
  for (int Run = 0; Run != 20; ++Run) {
    nanoseconds Elapsed;
    Expected<unsigned> Total = Sum(Data, Count, 2s, &Elapsed);
    if (!Total)
      return Total.takeError();
    if (*Total != Count / 2 * (Count - 1))
      return createStringError("gives the wrong answer");
    Best = std::min(Best, Elapsed);
  }
  return Best;
}

int main() {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  outboard::LaunchOptions Options;
  Options.HugePages = true;
  orc::LLJITBuilder Builder;
  Check(outboard::configure(Builder, Check(outboard::launch(Options))));
  auto JIT = Check(Builder.create());
  outboard::RemoteExecutor &Remote = outboard::executorOf(*JIT);

  std::vector<unsigned> Numbers(Count);
  std::iota(Numbers.begin(), Numbers.end(), 0);
  auto Data = Check(outboard::allocate(Remote, Count * sizeof(unsigned)));
  Check(Data.write(0, Numbers));
  outs() << "prepared the data\n";
  outboard::Checkpoint Prepared = Check(outboard::checkpoint(Remote));

  const Candidate Candidates[] = {{1, 1}, {3, 3}, {4, 4},
                                  {4, 0}, {4, 8}, {16, 16}};
  std::pair<nanoseconds, int> Winner(nanoseconds::max(), 0);
  for (Candidate Choice : Candidates) {
    outs() << "width " << Choice.Width << ", step " << Choice.Step << ": ";
    orc::ResourceTrackerSP Code =
        JIT->getMainJITDylib().createResourceTracker();
    Check(JIT->addIRModule(
        Code, parse(formatv(Kernel, Choice.Width, Choice.Step).str())));
    Expected<nanoseconds> Time = measure(*JIT, Data.address());
    // This also ends a call that has timed out and is still running.
    Check(Prepared.restore());
    Check(Code->remove());
    if (Time) {
      outs() << Time->count() << " ns\n";
      Winner = std::min(Winner, {*Time, Choice.Width});
      continue;
    }
    handleAllErrors(
        Time.takeError(),
        [](const outboard::TimedOut &) { outs() << "hangs\n"; },
        [](const outboard::Halted &Crash) {
          outs() << Crash.outcome().Message << "\n";
        },
        [](const ErrorInfoBase &Other) { outs() << Other.message() << "\n"; });
  }
  outs() << "the best width is " << Winner.second << "\n";
}
