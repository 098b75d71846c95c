//===- Binding.h - Settling names before ORC does ---------------*- C++ -*-===//

#ifndef OUTBOARD_ORC_BINDING_H
#define OUTBOARD_ORC_BINDING_H

#include "Orc/JITState.h"

namespace outboard {

/// Settles those of a graph's symbols for which ORC's answer would differ from
/// a static linker's: weak definitions, commons, weak references, and the
/// loader's functions. Run it before ORC claims the weak definitions.
llvm::Error bindAhead(JITState &State,
                      llvm::orc::MaterializationResponsibility &MR,
                      LinkedObject &Own, llvm::jitlink::LinkGraph &G);

/// Fails if that common symbol has been linked with fewer than \p Size bytes.
llvm::Error checkCommon(JITState &State, const LinkedObject &Own,
                        const llvm::orc::SymbolStringPtr &Name, uint64_t Size);

} // namespace outboard

#endif // OUTBOARD_ORC_BINDING_H
