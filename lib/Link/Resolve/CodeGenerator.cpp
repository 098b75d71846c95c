//===- CodeGenerator.cpp - Making an object of LLVM IR --------------------===//

#include "Link/Resolve/CodeGenerator.h"

#include "Link/Resolve/IRCompiler.h"
#include "System/LazyLibrary.h"

using namespace llvm;

namespace outboard {

namespace {
struct LLVMLibrary : LazyLibrary, LLVMFunctions {
  LLVMLibrary() : LazyLibrary(OUTBOARD_LLVM_LIBRARY) {
#define OUTBOARD_FIND(Name)                                                    \
  Name = reinterpret_cast<decltype(Name)>(find(#Name));
    OUTBOARD_LLVM_FUNCTIONS(OUTBOARD_FIND)
#undef OUTBOARD_FIND
    // An LLVM may lack one, which compiling for it then reports.
    for (const Target *Arch : Target::all())
      Arch->registerBackend(
          [&](const char *Name) { return findOptional(Name); });
  }

  OUTBOARD_LATE_FUNCTION(LLVMGetHostCPUName);
  OUTBOARD_LATE_FUNCTION(LLVMGetHostCPUFeatures);
};
} // namespace

Expected<MemoryBufferRef> CodeGenerator::compile(MemoryBufferRef File) {
  if (auto Done = Compiled.find(File.getBufferStart()); Done != Compiled.end())
    return Done->second;
  static const LLVMLibrary API;
  if (!API.problem().empty())
    return inputError(File, "compiling LLVM IR takes LLVM's shared library: " +
                                API.problem());
  // As for lli.
  static const char *const CPU = API.LLVMGetHostCPUName();
  static const char *const Features = API.LLVMGetHostCPUFeatures();
  const Target *Default = Choice.Arch             ? Choice.Arch
                          : Options.DefaultTarget ? Options.DefaultTarget
                                                  : &Target::host();
  Expected<std::string> Object =
      compileIR(API, File, *Default,
                {Options.RunsHere ? &Target::host() : nullptr, CPU, Features,
                 Options.Optimization});
  if (!Object)
    return Object.takeError();
  return Compiled[File.getBufferStart()] =
             Files.keep(std::move(*Object), File.getBufferIdentifier());
}

Expected<std::unique_ptr<ObjectFile>>
CodeGenerator::objectOf(MemoryBufferRef File) {
  if (expectedToOptional(identifyInput(File)) == InputKind::IR)
    if (Error Err = compile(File).moveInto(File))
      return Err;
  Expected<std::unique_ptr<ObjectFile>> Object = ObjectFile::parse(File);
  if (Object && Choice.Arch)
    if (Error Err = Choice.check((*Object)->name(), (*Object)->target()))
      return Err;
  return Object;
}

} // namespace outboard
