// Calls that carry strings, arrays and structs, and that fail without ending
// the session. The functions are in DataKernels.cpp.

#include <outboard/LLJIT.h>
#include <outboard/Launch.h>

#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/TargetSelect.h>

using namespace llvm;
using outboard::CType;
using outboard::in;
using outboard::inout;
using outboard::out;

static const ExitOnError Check("data: ");

struct Range {
  double Low, High;
};

static void defineWhatIsMissing(orc::LLJIT &JIT) {
  Check(handleErrors(JIT.lookup("scale").takeError(),
                     [](const outboard::LinkFailed &Why) {
                       outs() << Why.message() << "\n";
                     }));
  Check(outboard::expose(JIT, "note", [](StringRef Text, ArrayRef<double> All) {
    outs() << Text << " " << All.size() << " values\n";
  }));
}

static void passData(orc::LLJIT &JIT) {
  auto Length = Check(outboard::lookup<long(const char *)>(JIT, "length"));
  auto Fill = Check(outboard::lookup<void(double *, size_t)>(JIT, "fill"));
  auto RangeOf =
      Check(outboard::lookup<Range(const double *, size_t)>(JIT, "rangeOf"));

  long Letters = Check(Length(in("text")));
  std::vector<double> Values(4);
  Check(Fill(out(Values), Values.size()));
  Range Found = Check(RangeOf(in(Values), Values.size()));
  outs() << formatv("{0} letters, {1} to {2}\n", Letters, Found.Low,
                    Found.High);

  auto Scale = Check(outboard::lookup(
      JIT, "scale",
      {CType::Void, {CType::Pointer, CType::UInt64, CType::Double}}));
  Check(Scale(/*Result=*/{}, {inout(Values), Values.size(), 2.5}));
  outs() << formatv("the last is {0}\n", Values.back());
}

static void catchAndFlush(orc::LLJIT &JIT) {
  auto Parse = Check(outboard::lookup<int(const char *)>(JIT, "parse"));
  Expected<int> Number = Parse(in("twelve"));
  Check(outboard::executorOf(JIT).flushOutput());
  Check(handleErrors(Number.takeError(), [](const outboard::Threw &Thrown) {
    outs() << Thrown.type() << " from " << Thrown.what() << "\n";
  }));
}

int main() {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  outboard::LaunchOptions Options;
  Options.CatchExceptions = true;
  Options.MergeOutput = true;
  Options.OnStdout = [](StringRef Text) { outs() << Text; };
  orc::LLJITBuilder Builder;
  Check(outboard::configure(Builder, Check(outboard::launch(Options))));
  auto JIT = Check(Builder.create());
  Check(JIT->addObjectFile(
      Check(errorOrToExpected(MemoryBuffer::getFile(KERNELS_PATH)))));

  defineWhatIsMissing(*JIT);
  Check(JIT->initialize(JIT->getMainJITDylib()));
  passData(*JIT);
  catchAndFlush(*JIT);
}
