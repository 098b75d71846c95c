//===- EHFrame.h - The formats of unwind tables -----------------*- C++ -*-===//
///
/// \file
/// An .eh_frame section is a run of records. Each starts with its length, and
/// then zero if it is a CIE. Otherwise it is an FDE, which describes one
/// function, and that field is the distance back to the CIE that it builds on.
/// An .eh_frame_hdr section is an index of the FDEs, sorted by address.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_SUPPORT_EHFRAME_H
#define OUTBOARD_SUPPORT_EHFRAME_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/Support/Error.h"

#include <optional>
#include <vector>

namespace outboard {

struct EHRecord {
  /// Where the distance to the CIE is, and in an FDE the function's address.
  static constexpr uint32_t CIEField = 4, FunctionField = 8;

  uint32_t Offset, Size;
  /// Of an FDE, the offset that it gives for its CIE.
  std::optional<uint32_t> CIE;
};

/// Visits the records in order, skipping terminators. Gives the offset of the
/// first that is malformed, or that \p Visit rejects.
std::optional<uint64_t>
walkEHFrame(llvm::StringRef Section,
            llvm::function_ref<bool(const EHRecord &)> Visit);

/// A function that an FDE describes.
struct UnwoundFunction {
  uint64_t Start, Size;
  const void *FDE;
};

/// \p Section must be where it was linked to be. Empty functions are left out.
llvm::Expected<std::vector<UnwoundFunction>>
readUnwoundFunctions(llvm::StringRef Section);

/// The start of an .eh_frame_hdr as Outboard writes it. The entries follow.
struct UnwindIndexHeader {
  uint8_t Version = 1;
  uint8_t EHFrameEncoding =
      llvm::dwarf::DW_EH_PE_pcrel | llvm::dwarf::DW_EH_PE_sdata4;
  uint8_t CountEncoding = llvm::dwarf::DW_EH_PE_udata4;
  uint8_t EntryEncoding =
      llvm::dwarf::DW_EH_PE_datarel | llvm::dwarf::DW_EH_PE_sdata4;
  int32_t EHFrame = 0;
  uint32_t Count = 0;
};

/// Both are counted from the header.
struct UnwindIndexEntry {
  int32_t Function, FDE;
};

} // namespace outboard

#endif // OUTBOARD_SUPPORT_EHFRAME_H
