// The heart of a notebook's kernel: runs each line of standard input as a cell.

#include <outboard/Clang.h>

#include <llvm/Support/TargetSelect.h>

#include <iostream>

using namespace llvm;
using namespace std::chrono_literals;

int main() {
  ExitOnError Check("notebook: ");
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  InitializeNativeTargetAsmParser();
  outs().SetUnbuffered();

  outboard::LaunchOptions Options;
  Options.Timeout = 2s;
  Options.OnStdout = [](StringRef Text) { outs() << Text; };
  auto Kernel = Check(outboard::ClangInterpreter::create({"-O1"}, Options));

  for (std::string Cell; std::getline(std::cin, Cell);) {
    if (Cell == "undo") {
      logAllUnhandledErrors(Kernel->Undo(), outs(), "failed: ");
      continue;
    }
    Expected<std::string> Value = Kernel->evaluate(Cell);
    if (!Value)
      outs() << "failed: " << toString(Value.takeError()) << "\n";
    else if (!Value->empty())
      outs() << *Value << "\n";
  }
}
