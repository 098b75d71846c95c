//===- CodeGenerator.cpp - Making an object of LLVM IR --------------------===//

#include "Link/Resolve/CodeGenerator.h"

#include "System/Isolated.h"
#include "System/LazyLibrary.h"
#include "System/Mapping.h"

#include "llvm-c/Analysis.h"
#include "llvm-c/Core.h"
#include "llvm-c/ErrorHandling.h"
#include "llvm-c/IRReader.h"
#include "llvm-c/TargetMachine.h"
#include "llvm-c/Transforms/PassBuilder.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/TargetParser/Triple.h"

#include <unistd.h>

using namespace llvm;

namespace outboard {

namespace {
struct LLVMLibrary : LazyLibrary {
  explicit LLVMLibrary(StringRef Backend) : LazyLibrary(OUTBOARD_LLVM_LIBRARY) {
    for (StringRef Part :
         {"TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"})
      if (void *Initialize =
              find(("LLVMInitialize" + Backend + Part).str().c_str()))
        reinterpret_cast<void (*)()>(Initialize)();
  }

  OUTBOARD_LATE_FUNCTION(LLVMContextCreate);
  OUTBOARD_LATE_FUNCTION(LLVMContextSetDiagnosticHandler);
  OUTBOARD_LATE_FUNCTION(LLVMGetDiagInfoSeverity);
  OUTBOARD_LATE_FUNCTION(LLVMGetDiagInfoDescription);
  OUTBOARD_LATE_FUNCTION(LLVMInstallFatalErrorHandler);
  OUTBOARD_LATE_FUNCTION(LLVMCreateMemoryBufferWithMemoryRangeCopy);
  OUTBOARD_LATE_FUNCTION(LLVMParseIRInContext2);
  OUTBOARD_LATE_FUNCTION(LLVMVerifyModule);
  OUTBOARD_LATE_FUNCTION(LLVMGetTarget);
  OUTBOARD_LATE_FUNCTION(LLVMSetTarget);
  OUTBOARD_LATE_FUNCTION(LLVMSetModuleDataLayout);
  OUTBOARD_LATE_FUNCTION(LLVMGetModuleFlag);
  OUTBOARD_LATE_FUNCTION(LLVMMetadataAsValue);
  OUTBOARD_LATE_FUNCTION(LLVMConstIntGetZExtValue);
  OUTBOARD_LATE_FUNCTION(LLVMGetOperand);
  OUTBOARD_LATE_FUNCTION(LLVMMDNodeInContext2);
  OUTBOARD_LATE_FUNCTION(LLVMGetTargetFromTriple);
  OUTBOARD_LATE_FUNCTION(LLVMGetHostCPUName);
  OUTBOARD_LATE_FUNCTION(LLVMGetHostCPUFeatures);
  OUTBOARD_LATE_FUNCTION(LLVMCreateTargetMachine);
  OUTBOARD_LATE_FUNCTION(LLVMCreateTargetDataLayout);
  OUTBOARD_LATE_FUNCTION(LLVMCreatePassBuilderOptions);
  OUTBOARD_LATE_FUNCTION(LLVMRunPasses);
  OUTBOARD_LATE_FUNCTION(LLVMGetErrorMessage);
  OUTBOARD_LATE_FUNCTION(LLVMTargetMachineEmitToMemoryBuffer);
  OUTBOARD_LATE_FUNCTION(LLVMGetBufferStart);
  OUTBOARD_LATE_FUNCTION(LLVMGetBufferSize);
};

/// Runs in the child, which frees nothing and ends at the first error.
class Compilation {
public:
  static constexpr size_t MaxMessageBytes = 2048;
  /// Shared with the parent. LLVM's handler for fatal errors gets no context.
  static inline char *Message;

  explicit Compilation(const LLVMLibrary &API) : API(API) {}

  void parse(MemoryBufferRef File);
  void chooseTarget(const Target &Arch, const LinkOptions &Options);
  void optimize(StringRef Optimization);
  std::string emit();

private:
  [[noreturn]] static void fail(const Twine &Cause);
  LLVMCodeModel codeModel() const;

  const LLVMLibrary &API;
  LLVMContextRef Context = API.LLVMContextCreate();
  LLVMModuleRef Unit = nullptr;
  LLVMTargetMachineRef Machine = nullptr;
  char *Problem = nullptr;
};
} // namespace

void Compilation::fail(const Twine &Cause) {
  // The further lines of a message are marked as such.
  std::string Text = join(split(StringRef(Cause.str()).trim(), '\n'), "\n>>> ");
  Text.copy(Message, MaxMessageBytes - 1);
  ::_exit(1);
}

void Compilation::parse(MemoryBufferRef File) {
  API.LLVMInstallFatalErrorHandler([](const char *Cause) { fail(Cause); });
  API.LLVMContextSetDiagnosticHandler(
      Context,
      [](LLVMDiagnosticInfoRef Info, void *Self) {
        const LLVMLibrary &API = static_cast<Compilation *>(Self)->API;
        if (API.LLVMGetDiagInfoSeverity(Info) == LLVMDSError)
          fail(API.LLVMGetDiagInfoDescription(Info));
      },
      this);
  StringRef Bytes = withoutByteOrderMark(File.getBuffer());
  std::string Name = File.getBufferIdentifier().str();
  if (API.LLVMParseIRInContext2(Context,
                                API.LLVMCreateMemoryBufferWithMemoryRangeCopy(
                                    Bytes.data(), Bytes.size(), Name.c_str()),
                                &Unit, &Problem)) {
    // "NAME:LINE:COLUMN: error: CAUSE", or for bitcode "NAME: error: CAUSE".
    auto [Place, Cause] =
        StringRef(Problem).substr(Name.size()).split(": error: ");
    fail(Place.consume_front(":") ? "line " + Place + ": " + Cause
                                  : "corrupt bitcode: " + Cause);
  }
  if (API.LLVMVerifyModule(Unit, LLVMReturnStatusAction, &Problem))
    fail(Twine("invalid IR: ") + Problem);
}

LLVMCodeModel Compilation::codeModel() const {
  constexpr StringRef Key = "Code Model";
  LLVMMetadataRef Flag = API.LLVMGetModuleFlag(Unit, Key.data(), Key.size());
  if (!Flag)
    return LLVMCodeModelDefault;
  LLVMValueRef Node = API.LLVMMetadataAsValue(
      Context, API.LLVMMDNodeInContext2(Context, &Flag, 1));
  // The flag counts from the tiny model too.
  return LLVMCodeModel(LLVMCodeModelTiny + API.LLVMConstIntGetZExtValue(
                                               API.LLVMGetOperand(Node, 0)));
}

void Compilation::chooseTarget(const Target &Arch, const LinkOptions &Options) {
  Triple Ours(Arch.Triple), Theirs(Triple::normalize(API.LLVMGetTarget(Unit)));
  if (*API.LLVMGetTarget(Unit) &&
      (Theirs.getArch() != Ours.getArch() || Theirs.isX32() ||
       !Theirs.isOSBinFormatELF()))
    fail(Twine("built for the target ") + API.LLVMGetTarget(Unit) +
         ", but only " + Arch.Name + " Linux can run here");
  const char *Name = Ours.str().c_str();
  LLVMTargetRef Backend = nullptr;
  if (API.LLVMGetTargetFromTriple(Name, &Backend, &Problem))
    fail(Problem);
  // As for lli. A function that names a processor keeps to that.
  Machine = API.LLVMCreateTargetMachine(
      Backend, Name, Options.RunsHere ? API.LLVMGetHostCPUName() : "",
      Options.RunsHere ? API.LLVMGetHostCPUFeatures() : "",
      Options.Optimization == "0" ? LLVMCodeGenLevelNone
                                  : LLVMCodeGenLevelDefault,
      LLVMRelocPIC, codeModel());
  API.LLVMSetTarget(Unit, Name);
  API.LLVMSetModuleDataLayout(Unit, API.LLVMCreateTargetDataLayout(Machine));
}

void Compilation::optimize(StringRef Optimization) {
  if (LLVMErrorRef Err = API.LLVMRunPasses(
          Unit, ("default<O" + Optimization + ">").str().c_str(), Machine,
          API.LLVMCreatePassBuilderOptions()))
    fail(API.LLVMGetErrorMessage(Err));
}

std::string Compilation::emit() {
  LLVMMemoryBufferRef Object = nullptr;
  if (API.LLVMTargetMachineEmitToMemoryBuffer(Machine, Unit, LLVMObjectFile,
                                              &Problem, &Object))
    fail(Problem);
  return {API.LLVMGetBufferStart(Object), API.LLVMGetBufferSize(Object)};
}

Expected<std::string> CodeGenerator::compile(MemoryBufferRef File) const {
  static const LLVMLibrary API(Arch.Backend);
  if (!API.problem().empty())
    return inputError(File, "compiling LLVM IR takes LLVM's shared library: " +
                                API.problem());
  Expected<Mapping> Message = Mapping::create(
      Compilation::MaxMessageBytes, PROT_READ | PROT_WRITE, MAP_SHARED);
  if (!Message)
    return Message.takeError();

  auto Work = [&](size_t) {
    Compilation::Message = Message->base();
    Compilation Steps(API);
    Steps.parse(File);
    Steps.chooseTarget(Arch, Options);
    if (!Options.Optimization.empty())
      Steps.optimize(Options.Optimization);
    return Steps.emit();
  };
  auto Results = runIsolated(1, Work,
                             {.Until = std::chrono::minutes(10),
                              .MemoryBytes = uint64_t(8) << 30,
                              .ResultBytes = 1 << 30});
  if (!Results)
    return Results.takeError();
  if (std::optional<std::string> &Object = Results->front())
    return std::move(*Object);
  return inputError(File, *Message->base()
                              ? Message->base()
                              : "LLVM crashed on it, or needed more than 8 GiB "
                                "or 10 minutes; it may be corrupt");
}

Expected<std::unique_ptr<ObjectFile>>
CodeGenerator::objectOf(MemoryBufferRef File) const {
  if (expectedToOptional(identifyInput(File)) != InputKind::IR)
    return ObjectFile::parse(File);
  Expected<std::string> Object = compile(File);
  if (!Object)
    return Object.takeError();
  return ObjectFile::parse(
      Files.keep(std::move(*Object), File.getBufferIdentifier()));
}

} // namespace outboard
