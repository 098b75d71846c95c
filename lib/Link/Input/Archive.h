//===- Archive.h - Static libraries -----------------------------*- C++ -*-===//
///
/// \file
/// Reads `ar` archives: GNU, BSD and thin.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_INPUT_ARCHIVE_H
#define OUTBOARD_LINK_INPUT_ARCHIVE_H

#include "Link/Input/InputFile.h"

#include <vector>

namespace outboard {

class Archive {
public:
  /// A member is known by the offset of its header.
  using MemberId = uint64_t;

  struct IndexEntry {
    llvm::StringRef Symbol;
    MemberId Member;
  };

  /// Files supplies a thin archive's members, and must outlive the archive.
  static llvm::Expected<Archive> parse(llvm::MemoryBufferRef File,
                                       FileStore &Files);

  llvm::StringRef name() const { return File.getBufferIdentifier(); }

  /// Which member defines which symbol, in the order that a linker tries them.
  llvm::Expected<std::vector<IndexEntry>> readIndex() const;

  llvm::Expected<std::vector<MemberId>> members() const;

  /// The result is named like "libm.a(sin.o)".
  llvm::Expected<llvm::MemoryBufferRef> open(MemberId Member) const;

private:
  struct RawMember {
    /// As the header has it, so perhaps a reference to the table of long names.
    llvm::StringRef Name;
    llvm::StringRef Contents;
    MemberId Next;
  };

  Archive(llvm::MemoryBufferRef File, FileStore &Files)
      : File(File), Files(&Files) {}

  bool isThin() const { return File.getBuffer().starts_with("!<thin>"); }
  llvm::Error corrupt(const llvm::Twine &Cause) const;
  llvm::Expected<RawMember> readEntry(MemberId Offset) const;
  llvm::Expected<std::vector<IndexEntry>> buildIndex() const;
  llvm::Expected<llvm::MemoryBufferRef>
  openExternal(llvm::StringRef Name, std::optional<MemberId> Nested) const;

  llvm::MemoryBufferRef File;
  FileStore *Files;
  llvm::StringRef Index;
  /// The size of the index's numbers, or 0 if there is no GNU index.
  unsigned IndexWordSize = 0;
  llvm::StringRef LongNames;
  MemberId FirstMember = 0;
};

} // namespace outboard

#endif // OUTBOARD_LINK_INPUT_ARCHIVE_H
