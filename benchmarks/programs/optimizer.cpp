// Runs LLVM's -O2 pipeline on a small function, which brings in every pass.

#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <string>

int main() {
  std::string Source = "define i32 @twice(i32 %x) {\n"
                       "  %slot = alloca i32\n"
                       "  store i32 %x, ptr %slot\n"
                       "  %copy = load i32, ptr %slot\n"
                       "  %sum = add i32 %x, %copy\n"
                       "  ret i32 %sum\n"
                       "}\n";
  LLVMModuleRef Module = nullptr;
  if (LLVMParseIRInContext2(LLVMContextCreate(),
                            LLVMCreateMemoryBufferWithMemoryRange(
                                Source.data(), Source.size(), "source", 1),
                            &Module, nullptr) ||
      LLVMRunPasses(Module, "default<O2>", nullptr,
                    LLVMCreatePassBuilderOptions()))
    return 1;
  return std::string(LLVMPrintModuleToString(Module)).find("shl i32 %x, 1") ==
         std::string::npos;
}
