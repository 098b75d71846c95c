//===- ObjectSymbols.h - One file's symbols and lines -----------*- C++ -*-===//

#ifndef OUTBOARD_SYMBOLIZE_OBJECTSYMBOLS_H
#define OUTBOARD_SYMBOLIZE_OBJECTSYMBOLS_H

#include "Symbolize/SourceLocation.h"

#include "llvm/DebugInfo/DWARF/DWARFContext.h"
#include "llvm/Object/ObjectFile.h"

namespace outboard {

/// A corrupt file can make LLVM's readers crash, or run without end, so use
/// this under runIsolated().
class ObjectSymbols {
public:
  static std::unique_ptr<ObjectSymbols> parse(llvm::MemoryBufferRef Bytes);
  /// Null unless the file at \p Path is the one that the executor had loaded.
  static std::unique_ptr<ObjectSymbols> openLibrary(llvm::StringRef Path,
                                                    llvm::StringRef BuildID);

  /// From the symbol table alone.
  std::string symbolAt(llvm::object::SectionedAddress Where) const;
  /// From the debug information: each function at \p Where, innermost first.
  std::vector<SourceLocation> locate(llvm::object::SectionedAddress Where);

private:
  static std::unique_ptr<ObjectSymbols> open(const llvm::Twine &Path);

  std::unique_ptr<llvm::MemoryBuffer> Contents;
  std::unique_ptr<llvm::object::ObjectFile> File;
  std::unique_ptr<llvm::DWARFContext> Debug;
};

} // namespace outboard

#endif // OUTBOARD_SYMBOLIZE_OBJECTSYMBOLS_H
