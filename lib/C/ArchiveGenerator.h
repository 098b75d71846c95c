//===- ArchiveGenerator.h - An archive that can be removed ------*- C++ -*-===//

#ifndef OUTBOARD_C_ARCHIVEGENERATOR_H
#define OUTBOARD_C_ARCHIVEGENERATOR_H

#include "Link/Input/Archive.h"

#include "llvm/ExecutionEngine/Orc/Core.h"

#include <set>

namespace outboard::capi {

/// Adds an archive's members as lookups come to need them. Unlike ORC's own,
/// it leaves the adding to its owner, who can give them a tracker.
class ArchiveGenerator final : public llvm::orc::DefinitionGenerator {
public:
  using AddMember = llvm::unique_function<llvm::Error(llvm::MemoryBufferRef)>;

  /// Copies \p File.
  static llvm::Expected<std::unique_ptr<ArchiveGenerator>>
  create(llvm::MemoryBufferRef File, AddMember Add);

private:
  /// ORC calls it for one lookup at a time.
  llvm::Error tryToGenerate(llvm::orc::LookupState &,
                            llvm::orc::LookupKind Kind, llvm::orc::JITDylib &,
                            llvm::orc::JITDylibLookupFlags,
                            const llvm::orc::SymbolLookupSet &Names) override;

  FileStore Files;
  std::optional<Archive> Source;
  llvm::DenseMap<llvm::StringRef, Archive::MemberId> Definers;
  std::set<Archive::MemberId> Added;
  AddMember Add;
};

} // namespace outboard::capi

#endif // OUTBOARD_C_ARCHIVEGENERATOR_H
