//===- RuntimeObject.cpp - Runtime.c, for the executor --------------------===//

#include "Clang/RuntimeObject.h"
#include "Link/Target/Target.h"
#include "Support/Error.h"

#include "clang/CodeGen/CodeGenAction.h"
#include "clang/Driver/CreateInvocationFromArgs.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/TextDiagnosticBuffer.h"
#include "clang/Lex/PreprocessorOptions.h"

using namespace llvm;

namespace outboard {

static Expected<std::string> compileRuntime(const Triple &Platform,
                                            ArrayRef<std::string> Arguments) {
  static constexpr char Source[] = {
#include "RuntimeSource.inc"
      0};
  constexpr char Name[] = "<runtime>";
  std::vector<const char *> Words = {
      "clang", "-target",       Platform.str().c_str(),      "-O1",
      "-fPIC", "-resource-dir", OUTBOARD_CLANG_RESOURCE_DIR, "-xc",
      Name};
  for (const std::string &Each : Arguments)
    if (Each.starts_with("--sysroot="))
      Words.push_back(Each.c_str());
  std::shared_ptr<clang::CompilerInvocation> Invocation =
      clang::createInvocation(Words);
  if (!Invocation)
    return makeError("clang can't compile for " + Platform.str());
  Invocation->getFrontendOpts().DisableFree = false;
  Invocation->getDiagnosticOpts().ShowCarets = false;
  Invocation->getPreprocessorOpts().addRemappedFile(
      Name, MemoryBuffer::getMemBuffer(Source).release());

  clang::TextDiagnosticBuffer Said;
  SmallString<0> Object;
  clang::CompilerInstance Compiler(Invocation);
  Compiler.createVirtualFileSystem();
  Compiler.createDiagnostics(&Said, /*ShouldOwnClient=*/false);
  Compiler.setOutputStream(std::make_unique<raw_svector_ostream>(Object));
  if (clang::EmitObjAction Emit; Compiler.ExecuteAction(Emit))
    return std::string(Object);
  return makeError("cannot compile for the executor, which is " +
                   Platform.str() + ": " +
                   (Said.getNumErrors() ? Said.err_begin()->second : "") +
                   "; install that system's headers, or give --sysroot");
}

Expected<std::string> runtimeObject(const Triple &Platform,
                                    ArrayRef<std::string> ClangArguments) {
  static constexpr char Own[] = {
#include "Runtime.inc"
  };
  if (Target::find(Platform.str()) == &Target::host())
    return std::string(Own, sizeof(Own));
  return compileRuntime(Platform, ClangArguments);
}

} // namespace outboard
