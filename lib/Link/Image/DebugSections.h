//===- DebugSections.h - A program's names, for a sanitizer -----*- C++ -*-===//
///
/// \file
/// A sanitizer reads the file of each frame in its report. So a sanitized
/// program's stub library carries a symbol table, and the objects' debug
/// information, linked.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_IMAGE_DEBUGSECTIONS_H
#define OUTBOARD_LINK_IMAGE_DEBUGSECTIONS_H

#include "Link/Passes/GraphBuilder.h"

#include <map>

namespace outboard {

struct DebugSections {
  /// Starts with the null symbol. All are local, and in section 1.
  std::vector<llvm::ELF::Elf64_Sym> Symbols = {{}};
  std::string SymbolNames = std::string(1, '\0');
  /// By name, such as ".debug_info".
  std::map<std::string, std::string> DWARF;
};

/// The objects' blocks have their offsets in the image, which is at \p Image.
/// What is damaged in an object is left out.
DebugSections linkDebugSections(llvm::ArrayRef<ObjectInGraph> Objects,
                                uint64_t Image);

} // namespace outboard

#endif // OUTBOARD_LINK_IMAGE_DEBUGSECTIONS_H
