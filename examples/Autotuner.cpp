// Times candidate kernels, each in an executor of its own from a pool. Some of
// them crash and some hang, and the search goes on.

#include <outboard/LLJIT.h>
#include <outboard/Launch.h>
#include <outboard/Pool.h>

#include <llvm/AsmParser/Parser.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>

#include <numeric>

using namespace llvm;
using namespace std::chrono_literals;
using std::chrono::nanoseconds;

static const ExitOnError Check("autotuner: ");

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

static orc::ThreadSafeModule generate(Candidate Choice) {
  auto Context = std::make_unique<LLVMContext>();
  SMDiagnostic Problem;
  auto Module = parseAssemblyString(
      formatv(Kernel, Choice.Width, Choice.Step).str(), Problem, *Context);
  return {std::move(Module), std::move(Context)};
}

static Expected<nanoseconds> measure(outboard::Pool &Executors,
                                     Candidate Choice) {
  orc::LLJITBuilder Builder;
  Check(outboard::configure(Builder, Check(Executors.take())));
  auto JIT = Check(Builder.create());
  outboard::RemoteExecutor &Remote = outboard::executorOf(*JIT);
  Check(JIT->addIRModule(generate(Choice)));
  auto Sum = Check(outboard::lookup<unsigned(unsigned *, size_t)>(*JIT, "sum"));

  auto Buffer = Check(outboard::SharedBuffer::create(Remote, 1 << 20));
  MutableArrayRef<unsigned> Data = Buffer.contents<unsigned>();
  std::iota(Data.begin(), Data.end(), 0);

  nanoseconds Best = nanoseconds::max();
  for (int Run = 0; Run != 20; ++Run) {
    auto Start = std::chrono::steady_clock::now();
    Expected<unsigned> Total = Sum(Buffer.address(), Data.size(), 2s);
    Best = std::min(Best, std::chrono::steady_clock::now() - Start);
    if (Total.errorIsA<outboard::TimedOut>())
      Remote.handle().kill();
    if (!Total)
      return Total.takeError();
    if (*Total != std::accumulate(Data.begin(), Data.end(), 0U))
      return createStringError("gives the wrong answer");
  }
  return Best;
}

int main() {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  auto Executors = Check(
      outboard::Pool::create([] { return outboard::launch({}); }, {.Size = 2}));

  const Candidate Candidates[] = {{1, 1}, {3, 3}, {4, 4},
                                  {4, 0}, {4, 8}, {16, 16}};
  std::pair<nanoseconds, int> Winner(nanoseconds::max(), 0);
  for (Candidate Choice : Candidates) {
    outs() << "width " << Choice.Width << ", step " << Choice.Step << ": ";
    Expected<nanoseconds> Time = measure(Executors, Choice);
    if (Time) {
      outs() << Time->count() << " ns\n";
      Winner = std::min(Winner, {*Time, Choice.Width});
      continue;
    }
    handleAllErrors(
        Time.takeError(),
        [](const outboard::TimedOut &) { outs() << "hangs\n"; },
        [](const outboard::SessionEnded &Crash) {
          outs() << Crash.outcome().Message << "\n";
        },
        [](const ErrorInfoBase &Other) { outs() << Other.message() << "\n"; });
  }
  outs() << "the best width is " << Winner.second << "\n";
}
