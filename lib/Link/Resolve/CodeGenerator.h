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

namespace outboard {

class CodeGenerator {
public:
  CodeGenerator(const Target &Arch, FileStore &Files,
                const LinkOptions &Options)
      : Arch(Arch), Files(Files), Options(Options) {}

  /// Parses an object, after compiling \p File if it is bitcode or textual IR.
  llvm::Expected<std::unique_ptr<ObjectFile>>
  objectOf(llvm::MemoryBufferRef File) const;

private:
  llvm::Expected<std::string> compile(llvm::MemoryBufferRef File) const;

  const Target &Arch;
  FileStore &Files;
  const LinkOptions &Options;
};

} // namespace outboard

#endif // OUTBOARD_LINK_RESOLVE_CODEGENERATOR_H
