//===- CodeGenerator.h - Making an object of LLVM IR ------------*- C++ -*-===//
///
/// \file
/// A run with no IR must not pay for a code generator, so LLVM's shared library
/// is opened on first use.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_RESOLVE_CODEGENERATOR_H
#define OUTBOARD_LINK_RESOLVE_CODEGENERATOR_H

#include "Link/Input/InputFile.h"
#include "Link/Input/LinkOptions.h"
#include "Link/Input/ObjectFile.h"

#include "llvm/ADT/DenseMap.h"

namespace outboard {

class CodeGenerator {
public:
  /// Until \p Choice has an architecture, any will do.
  CodeGenerator(const TargetChoice &Choice, FileStore &Files,
                const LinkOptions &Options)
      : Choice(Choice), Files(Files), Options(Options) {}

  /// Parses an object, after compiling \p File if it is bitcode or textual IR.
  llvm::Expected<std::unique_ptr<ObjectFile>>
  objectOf(llvm::MemoryBufferRef File);

private:
  llvm::Expected<llvm::MemoryBufferRef> compile(llvm::MemoryBufferRef File);

  const TargetChoice &Choice;
  FileStore &Files;
  const LinkOptions &Options;
  /// By the first byte of the IR.
  llvm::DenseMap<const char *, llvm::MemoryBufferRef> Compiled;
};

} // namespace outboard

#endif // OUTBOARD_LINK_RESOLVE_CODEGENERATOR_H
