//===- Reoptimize.h - What ReOptimizeLayer needs ----------------*- C++ -*-===//
///
/// \file
/// The layer's counters call a function of ORC's runtime, which calls back by a
/// tag. There is no such runtime here, and the one from addOrcRTLiteSupport()
/// holds an address of the host's. So an exposed function stands in for both.
///
/// Assumes their names and arguments. unittests/Orc/PlatformTest.cpp checks it.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_ORC_REOPTIMIZE_H
#define OUTBOARD_ORC_REOPTIMIZE_H

#include "Orc/JITState.h"

namespace outboard {

constexpr llvm::StringRef ReoptimizeFunction = "__orc_rt_reoptimize";

/// Gives that function, for a layer that has been registered with \p JD.
llvm::Expected<llvm::orc::ExecutorAddr> makeReoptimize(JITState &State,
                                                       llvm::orc::JITDylib &JD);

/// Defines it, and its tag.
std::unique_ptr<llvm::orc::MaterializationUnit>
makeReoptimizeUnit(JITState &State);

} // namespace outboard

#endif // OUTBOARD_ORC_REOPTIMIZE_H
