//===- SourceLocation.h - Where an address is in the source -----*- C++ -*-===//

#ifndef OUTBOARD_SYMBOLIZE_SOURCELOCATION_H
#define OUTBOARD_SYMBOLIZE_SOURCELOCATION_H

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

namespace outboard {

/// A function's raw name, a file and a line. What is unknown is empty or zero.
using SourceLocation = std::tuple<std::string, std::string, uint32_t>;

/// Each function at one address, innermost first.
using InliningChain = std::vector<SourceLocation>;

} // namespace outboard

#endif // OUTBOARD_SYMBOLIZE_SOURCELOCATION_H
