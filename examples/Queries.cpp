// Runs each query in a fresh executor from a pool, on numbers that are in
// shared memory. One of them never ends, and is killed.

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

static const ExitOnError Check("queries: ");

/// Sums every Step'th number.
static orc::ThreadSafeModule generate(int Step) {
  auto Context = std::make_unique<LLVMContext>();
  SMDiagnostic Problem;
  auto Module = parseAssemblyString(formatv(R"(
    define i32 @sum(ptr %data, i64 %count) {{
    entry:
      br label %loop
    loop:
      %i = phi i64 [0, %entry], [%next, %loop]
      %sum = phi i32 [0, %entry], [%added, %loop]
      %at = getelementptr i32, ptr %data, i64 %i
      %value = load i32, ptr %at
      %added = add i32 %sum, %value
      %next = add i64 %i, {0}
      %done = icmp uge i64 %next, %count
      br i1 %done, label %exit, label %loop
    exit:
      ret i32 %added
    })",
                                            Step)
                                        .str(),
                                    Problem, *Context);
  return {std::move(Module), std::move(Context)};
}

static Expected<unsigned> run(outboard::Pool &Executors, int Step) {
  orc::LLJITBuilder Builder;
  Check(outboard::configure(Builder, Check(Executors.take())));
  auto JIT = Check(Builder.create());
  outboard::RemoteExecutor &Remote = outboard::executorOf(*JIT);
  Check(JIT->addIRModule(generate(Step)));
  auto Sum = Check(outboard::lookup<unsigned(unsigned *, size_t)>(*JIT, "sum"));

  auto Buffer = Check(outboard::SharedBuffer::create(Remote, 4096));
  MutableArrayRef<unsigned> Data = Buffer.contents<unsigned>();
  std::iota(Data.begin(), Data.end(), 0);

  Expected<unsigned> Total = Sum(Buffer.address(), Data.size(), 2s);
  if (Total.errorIsA<outboard::TimedOut>())
    Remote.handle().kill();
  return Total;
}

int main() {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  auto Executors = Check(
      outboard::Pool::create([] { return outboard::launch({}); }, {.Size = 2}));
  for (int Step : {1, 0, 2}) {
    Expected<unsigned> Total = run(Executors, Step);
    outs() << "step " << Step << ": "
           << (Total ? std::to_string(*Total) : toString(Total.takeError()))
           << "\n";
  }
}
