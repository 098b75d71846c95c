//===- CodeGenerator.cpp - Making an object of LLVM IR --------------------===//

#include "Link/Resolve/CodeGenerator.h"

#include "Link/Resolve/IRCompiler.h"
#include "System/LazyLibrary.h"

using namespace llvm;

namespace outboard {

namespace {
struct LLVMLibrary : LazyLibrary, LLVMFunctions {
  explicit LLVMLibrary(StringRef Backend) : LazyLibrary(OUTBOARD_LLVM_LIBRARY) {
#define OUTBOARD_FIND(Name)                                                    \
  Name = reinterpret_cast<decltype(Name)>(find(#Name));
    OUTBOARD_LLVM_FUNCTIONS(OUTBOARD_FIND)
#undef OUTBOARD_FIND
    for (StringRef Part :
         {"TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"})
      if (void *Initialize =
              find(("LLVMInitialize" + Backend + Part).str().c_str()))
        reinterpret_cast<void (*)()>(Initialize)();
  }

  OUTBOARD_LATE_FUNCTION(LLVMGetHostCPUName);
  OUTBOARD_LATE_FUNCTION(LLVMGetHostCPUFeatures);
};
} // namespace

Expected<std::string> CodeGenerator::compile(MemoryBufferRef File) const {
  static const LLVMLibrary API(Arch.Backend);
  if (!API.problem().empty())
    return inputError(File, "compiling LLVM IR takes LLVM's shared library: " +
                                API.problem());
  // As for lli.
  static const char *const CPU = API.LLVMGetHostCPUName();
  static const char *const Features = API.LLVMGetHostCPUFeatures();
  return compileIR(API, File, Arch,
                   {Options.RunsHere ? CPU : "",
                    Options.RunsHere ? Features : "", Options.Optimization});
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
