//===- Demangle.h - Names for people to read --------------------*- C++ -*-===//

#ifndef OUTBOARD_SUPPORT_DEMANGLE_H
#define OUTBOARD_SUPPORT_DEMANGLE_H

#include "llvm/ADT/StringRef.h"

#include <string>

namespace outboard {

inline constexpr size_t MaxDisplayBytes = 4096;

/// \p Text, or if that is longer than \p Limit, its start and "...".
std::string abbreviate(llvm::StringRef Text, size_t Limit = MaxDisplayBytes);

/// A symbol's name as C++ spells it, in at most MaxDisplayBytes. One that is
/// too deep or too long to demangle is left raw. Safe on any bytes.
std::string displayName(llvm::StringRef Name);

} // namespace outboard

#endif // OUTBOARD_SUPPORT_DEMANGLE_H
