// Runs each query in a fresh executor from a pool, on one table that they all
// share and none can change. One of them never ends, and is killed.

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

static constexpr size_t Rows = 1024;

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

static Expected<unsigned> run(outboard::Pool &Executors,
                              const outboard::SharedBuffer &Table, int Step) {
  orc::LLJITBuilder Builder;
  Check(outboard::configure(Builder, Check(Executors.take())));
  auto JIT = Check(Builder.create());
  outboard::RemoteExecutor &Remote = outboard::executorOf(*JIT);
  Check(JIT->addIRModule(generate(Step)));
  auto Sum = Check(outboard::lookup<unsigned(unsigned *, size_t)>(*JIT, "sum"));

  auto View = Check(Table.attach(Remote, outboard::Access::ReadOnly));
  Expected<unsigned> Total = Sum(View.address(), Rows, 2s);
  if (Total.errorIsA<outboard::TimedOut>())
    Remote.handle().kill();
  return Total;
}

int main() {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  auto Executors = Check(
      outboard::Pool::create([] { return outboard::launch({}); }, {.Size = 2}));

  auto First = Check(Executors.take());
  auto Table =
      Check(outboard::SharedBuffer::create(*First, Rows * sizeof(unsigned)));
  MutableArrayRef<unsigned> Data = Table.contents<unsigned>();
  std::iota(Data.begin(), Data.end(), 0);

  for (int Step : {1, 0, 2}) {
    Expected<unsigned> Total = run(Executors, Table, Step);
    outs() << "step " << Step << ": "
           << (Total ? std::to_string(*Total) : toString(Total.takeError()))
           << "\n";
  }
}
