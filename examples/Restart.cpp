// Surviving a crash with no checkpoint, by starting again. This is a small
// REPL, and each line is one of:
//
//   int twice(int x) { return 2 * x; }      C, at file scope
//   define i32 @one() { ret i32 1 }         LLVM IR
//   ? twice(21)                             a C expression to print
//
// When a line crashes, the REPL prints the backtrace and gives the earlier
// definitions to a new executor. Their variables start afresh.

#include <outboard/LLJIT.h>
#include <outboard/Launch.h>

#include <llvm/ADT/StringSet.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/Format.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>

#include <iostream>
#include <unistd.h>

using namespace llvm;
using namespace llvm::orc;

static const ExitOnError Check("restart: ");

static Expected<ThreadSafeModule> parseIR(MemoryBufferRef Text) {
  auto Context = std::make_unique<LLVMContext>();
  SMDiagnostic Problem;
  std::unique_ptr<Module> Parsed = llvm::parseIR(Text, Problem, *Context);
  if (!Parsed)
    return createStringError(Problem.getMessage());
  if (verifyModule(*Parsed, &errs()))
    return createStringError("the IR is invalid");
  return ThreadSafeModule(std::move(Parsed), std::move(Context));
}

static Expected<ThreadSafeModule> compileC(StringRef Source) {
  SmallString<64> In, Out;
  Check(errorCodeToError(sys::fs::createTemporaryFile("repl", "c", In)));
  Check(errorCodeToError(sys::fs::createTemporaryFile("repl", "bc", Out)));
  FileRemover RemoveIn(In), RemoveOut(Out);
  Check(errorCodeToError(sys::writeFileWithEncoding(In, Source)));

  std::string Problem;
  if (sys::ExecuteAndWait(
          CLANG_PATH,
          {"clang", "-c", "-emit-llvm", "-g", "-fPIC", In, "-o", Out},
          std::nullopt, {}, 0, 0, &Problem) != 0)
    return createStringError(Problem.empty() ? "the line does not compile"
                                             : Problem);
  auto Bitcode = Check(errorOrToExpected(MemoryBuffer::getFile(Out)));
  return parseIR(*Bitcode);
}

namespace {
class REPL {
public:
  REPL() { restart(); }

  void run(StringRef Line, unsigned Number) {
    std::string Marker = "#line " + std::to_string(Number) + " \"<stdin>\"\n";
    Error Err = Line.consume_front("?") ? evaluate(Marker, Line)
                : isIR(Line)            ? define(parseIR({Line, "<stdin>"}))
                                        : defineInC(Marker + Line.str() + "\n");
    if (auto Ending = outboard::executorOf(*JIT).handle().outcome()) {
      consumeError(std::move(Err));
      outs() << *Ending << "\n";
      restart();
    } else if (Err) {
      outs() << "error: " << toString(std::move(Err)) << "\n";
    }
  }

private:
  static bool isIR(StringRef Line) {
    return Line.starts_with("define ") || Line.starts_with("declare ") ||
           Line.starts_with("@");
  }

  void restart() {
    LLJITBuilder Builder;
    Check(outboard::configure(Builder, Check(outboard::launch({}))));
    JIT = Check(Builder.create());
    for (const ThreadSafeModule &Earlier : Definitions)
      Check(JIT->addIRModule(cloneToNewContext(Earlier)));
    Check(JIT->initialize(JIT->getMainJITDylib()));
  }

  /// Each line of C is compiled after all the earlier ones, so that it knows
  /// their types. What they define is already in the JIT.
  Expected<ThreadSafeModule> compileNext(const std::string &Line) {
    Expected<ThreadSafeModule> Next = compileC(EarlierC + Line);
    if (Next)
      Next->withModuleDo([&](Module &M) {
        for (Function &F : M)
          if (DefinedInC.contains(F.getName()))
            F.deleteBody();
        for (GlobalVariable &Variable : M.globals())
          if (DefinedInC.contains(Variable.getName()))
            Variable.setInitializer(nullptr);
        // This would list the earlier lines' constructors again.
        if (GlobalVariable *List = M.getNamedGlobal("llvm.global_ctors"))
          List->eraseFromParent();
      });
    return Next;
  }

  Error define(Expected<ThreadSafeModule> New) {
    if (!New)
      return New.takeError();
    // ORC names a module's constructors after it, so no two may have one name.
    New->withModuleDo([&](Module &M) {
      M.setModuleIdentifier("definition " + std::to_string(Definitions.size()));
    });
    ResourceTrackerSP Tracker = JIT->getMainJITDylib().createResourceTracker();
    Error Err = JIT->addIRModule(Tracker, cloneToNewContext(*New));
    if (!Err)
      Err = JIT->initialize(JIT->getMainJITDylib());
    if (Err)
      return joinErrors(std::move(Err), Tracker->remove());
    Definitions.push_back(std::move(*New));
    return Error::success();
  }

  Error defineInC(const std::string &Line) {
    if (Error Err = define(compileNext(Line)))
      return Err;
    EarlierC += Line;
    Definitions.back().withModuleDo([&](Module &M) {
      for (GlobalValue &Value : M.global_values())
        if (!Value.isDeclaration() && Value.hasExternalLinkage())
          DefinedInC.insert(Value.getName());
    });
    return Error::success();
  }

  Error evaluate(const std::string &Marker, StringRef Expression) {
    Expected<ThreadSafeModule> Code =
        compileNext(Marker + "double evaluate(void) { return " +
                    Expression.str() + "; }\n");
    if (!Code)
      return Code.takeError();
    ResourceTrackerSP Tracker = JIT->getMainJITDylib().createResourceTracker();
    Error Err = JIT->addIRModule(Tracker, std::move(*Code));
    if (!Err)
      Err = callAndPrint();
    return joinErrors(std::move(Err), Tracker->remove());
  }

  Error callAndPrint() {
    auto Evaluate = outboard::lookup<double()>(*JIT, "evaluate");
    if (!Evaluate)
      return Evaluate.takeError();
    Expected<double> Value = (*Evaluate)();
    if (Value)
      outs() << format("%.15g\n", *Value);
    return Value.takeError();
  }

  std::unique_ptr<LLJIT> JIT;
  std::vector<ThreadSafeModule> Definitions;
  std::string EarlierC;
  StringSet<> DefinedInC;
};
} // namespace

int main() {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  outs().SetUnbuffered();
  StringRef Prompt = ::isatty(STDIN_FILENO) ? "> " : "";

  REPL Session;
  std::string Line;
  for (unsigned Number = 1; outs() << Prompt, std::getline(std::cin, Line);
       ++Number)
    if (StringRef Text = StringRef(Line).trim(); !Text.empty())
      Session.run(Text, Number);
}
