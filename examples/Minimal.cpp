// The smallest embedding: an LLJIT whose code runs in another process.

#include <outboard/LLJIT.h>
#include <outboard/Launch.h>

#include <llvm/AsmParser/Parser.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>

static constexpr char Source[] = R"(
  declare void @report(i32)
  define i32 @add(i32 %a, i32 %b) {
    call void @report(i32 %a)
    %sum = add i32 %a, %b
    ret i32 %sum
  })";

int main() {
  llvm::ExitOnError Check("minimal: ");
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();

  llvm::orc::LLJITBuilder Builder;
  Check(outboard::configure(Builder, Check(outboard::launch({}))));
  auto JIT = Check(Builder.create());

  auto Context = std::make_unique<llvm::LLVMContext>();
  llvm::SMDiagnostic Problem;
  auto Module = llvm::parseAssemblyString(Source, Problem, *Context);
  Check(JIT->addIRModule({std::move(Module), std::move(Context)}));

  Check(outboard::expose(*JIT, "report",
                         [](int A) { llvm::outs() << "got " << A << "\n"; }));
  auto Add = Check(outboard::lookup<int(int, int)>(*JIT, "add"));
  int Sum = Check(Add(40, 2));
  llvm::outs() << "40 + 2 = " << Sum << "\n";
}
