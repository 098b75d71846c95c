//===- StubLibrary.h - Telling the loader about a program -------*- C++ -*-===//
///
/// \file
/// The loader knows nothing of anonymous memory. So a program is placed inside
/// a shared library that is made for it and holds none of its bytes:
///
///  - zero-fill segments reserve the image, near the C library or at its
///    fixed address;
///  - the symbol table lets dlsym, dladdr and other libraries see into it;
///  - DT_NEEDED entries load its libraries;
///  - one relocation for each import has the loader look them all up;
///  - PT_TLS, with a relocation that forces it into static storage, gives every
///    thread the program's variables;
///  - PT_GNU_EH_FRAME leads unwinders to its tables.
///
/// The stub's one constructor is a function in the executor, and is marked to
/// run before any other library's.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_IMAGE_STUBLIBRARY_H
#define OUTBOARD_LINK_IMAGE_STUBLIBRARY_H

#include "Link/Image/ProgramImage.h"

namespace outboard {

class StubLibrary {
public:
  /// Constructor is an address in the executor.
  StubLibrary(const ProgramImage &Image, uint64_t Constructor);

  llvm::StringRef bytes() const { return Bytes; }

  /// Reads the outcome of loading the stub at Base: what each of its
  /// relocations came to, in order. Nothing if their number is wrong.
  std::optional<Placement> placement(uint64_t Base,
                                     llvm::ArrayRef<uint64_t> Relocated) const;

private:
  const ImagePlan &Plan;
  std::string Bytes;
  uint64_t ImageAddress = 0;
  uint64_t DynamicAddress = 0;
};

} // namespace outboard

#endif // OUTBOARD_LINK_IMAGE_STUBLIBRARY_H
