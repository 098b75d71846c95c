//===- Units.h - Times and sizes as people write them -----------*- C++ -*-===//

#ifndef OUTBOARD_SUPPORT_UNITS_H
#define OUTBOARD_SUPPORT_UNITS_H

#include "outboard/Deadline.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <vector>

namespace outboard {

/// Reads "2", "0.5s", "250ms", "3m" or "1h". Zero is refused unless allowed.
llvm::Expected<Duration> parseDuration(llvm::StringRef Text,
                                       bool AllowZero = false);
/// Reads a number of bytes above zero: "4096", "64K", "512M" or "2G".
llvm::Expected<uint64_t> parseSize(llvm::StringRef Text);
/// Reads a list as `taskset -c` does: "0,2-5" or "0-6:2".
llvm::Expected<std::vector<unsigned>> parseCPUList(llvm::StringRef Text);

std::string formatDuration(Duration Time);
std::string formatSize(uint64_t Bytes);

} // namespace outboard

#endif // OUTBOARD_SUPPORT_UNITS_H
