//===- ImagePlan.h - What a program needs of an executor --------*- C++ -*-===//
///
/// \file
/// All that is needed to make room for a linked program and to find what it
/// uses, with no trace of the graph. Offsets are from the start of the image.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_IMAGE_IMAGEPLAN_H
#define OUTBOARD_LINK_IMAGE_IMAGEPLAN_H

#include "Link/Resolve/Resolution.h"

#include "llvm/ExecutionEngine/Orc/Shared/MemoryFlags.h"

namespace outboard {

struct Extent {
  uint64_t Offset = 0;
  uint64_t Size = 0;
  uint64_t end() const { return Offset + Size; }
};

/// Starts a page, and shares none with another.
struct Segment : Extent {

  llvm::orc::MemProt Protection;
};

struct Import {
  llvm::StringRef Name;
  llvm::StringRef Version;
  /// Whether the program asks for this version, rather than the default one.
  bool IsVersionExplicit;
  bool IsThreadLocal;
  /// Null if only another library wants it, and no input defines it.
  const NeededLibrary *Library;
  /// The offset of a jump in the program that is this function's address.
  std::optional<uint64_t> StandIn = {};
};

/// A library's variable that lives in the program instead.
struct VariableCopy {
  Import From;
  Extent To;
};

/// What can't be had once the executor's process has started.
struct ProcessNeeds : LibraryNeeds {
  bool ReplacesAllocator = false;
  /// See findPreloads().
  std::vector<std::string> Preloads;
};

struct Export {
  llvm::StringRef Name;
  /// In the image or the thread-local block, unless it is absolute.
  uint64_t Value;
  uint64_t Size;
  uint8_t Type;
  bool IsAbsolute;
  bool IsUsedByLibrary;
};

struct ImagePlan {
  const Target *Arch = nullptr;
  TargetChoice Choice;
  uint64_t Size = 0;
  uint64_t Alignment = 1;
  std::vector<Segment> Segments;
  Extent EHFrame;
  Extent UnwindIndex;
  /// Where the header must be, or 0 if the program is position-independent.
  uint64_t FixedAddress = 0;
  /// Of the program and its libraries together.
  ProcessNeeds Needs;
  /// Whether a sanitizer will look for the program's file, to read its names.
  bool IsSanitized = false;

  Extent ThreadLocalImage;
  uint64_t ThreadLocalSize = 0;
  uint64_t ThreadLocalAlignment = 1;

  llvm::ArrayRef<NeededLibrary> Libraries;
  llvm::ArrayRef<std::string> RunPath;
  std::vector<Import> Imports;
  std::vector<Export> Exports;
  std::vector<VariableCopy> Copies;
  /// See Resolution::overrides().
  std::vector<llvm::StringRef> Overrides;

  /// The offsets of StartSymbol and StartWithLibrariesSymbol.
  uint64_t Start = 0;
  uint64_t StartWithLibraries = 0;
};

/// An executor's answer to a plan.
struct Placement {
  uint64_t Image = 0;
  /// The ELF header and the dynamic section that describe the program.
  uint64_t Header = 0;
  uint64_t Dynamic = 0;
  /// From the thread pointer to the program's block.
  int64_t ThreadLocalOffset = 0;
  /// For each import, its address or its offset from the thread pointer; 0 if
  /// it was not found.
  std::vector<uint64_t> Imports;
};

} // namespace outboard

#endif // OUTBOARD_LINK_IMAGE_IMAGEPLAN_H
