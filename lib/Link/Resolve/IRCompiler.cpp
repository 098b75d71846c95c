//===- IRCompiler.cpp - Compiling IR that may be bad ----------------------===//

#include "Link/Resolve/IRCompiler.h"

#include "Link/Input/InputFile.h"
#include "System/Isolated.h"
#include "System/Mapping.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/TargetParser/Triple.h"

#include <unistd.h>

using namespace llvm;

namespace outboard {

namespace {
/// Runs in the child, which frees nothing and ends at the first error.
class Compilation {
public:
  static constexpr size_t MaxMessageBytes = 2048;
  /// Shared with the parent. LLVM's handler for fatal errors gets no context.
  static inline char *Message;

  explicit Compilation(const LLVMFunctions &API) : API(API) {}

  void parse(MemoryBufferRef File);
  void chooseTarget(const Target &Default, const IROptions &Options);
  void optimize(StringRef Optimization);
  std::string emit();

private:
  [[noreturn]] static void fail(const Twine &Cause);
  LLVMCodeModel codeModel() const;

  const LLVMFunctions &API;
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
        const LLVMFunctions &API = static_cast<Compilation *>(Self)->API;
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

void Compilation::chooseTarget(const Target &Default,
                               const IROptions &Options) {
  const Target *Arch = &Default;
  // llvmlite's modules say "unknown-unknown-unknown" by default.
  if (Triple Theirs(Triple::normalize(API.LLVMGetTarget(Unit)));
      !is_contained({"", "unknown"}, Theirs.getArchName())) {
    Arch = Target::find(Theirs.str());
    if (!Arch || Theirs.isX32() || !Theirs.isOSBinFormatELF())
      fail(Twine("built for the target ") + API.LLVMGetTarget(Unit) +
           ", but only " + supportedTargets() + " Linux can run here");
  }
  bool HasCPU = Arch == Options.CPUArch;
  const char *Name = Arch->Triple.data();
  LLVMTargetRef Backend = nullptr;
  if (API.LLVMGetTargetFromTriple(Name, &Backend, &Problem))
    fail(Problem);
  Machine = API.LLVMCreateTargetMachine(
      Backend, Name, HasCPU ? Options.CPU.c_str() : "",
      HasCPU ? Options.Features.c_str() : "",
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

Expected<std::string> compileIR(const LLVMFunctions &API, MemoryBufferRef File,
                                const Target &Default,
                                const IROptions &Options) {
  Expected<Mapping> Message = Mapping::create(
      Compilation::MaxMessageBytes, PROT_READ | PROT_WRITE, MAP_SHARED);
  if (!Message)
    return Message.takeError();

  auto Work = [&](size_t) {
    Compilation::Message = Message->base();
    Compilation Steps(API);
    Steps.parse(File);
    Steps.chooseTarget(Default, Options);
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

} // namespace outboard
