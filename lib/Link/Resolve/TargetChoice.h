//===- TargetChoice.h - Which architecture a link is for --------*- C++ -*-===//

#ifndef OUTBOARD_LINK_RESOLVE_TARGETCHOICE_H
#define OUTBOARD_LINK_RESOLVE_TARGETCHOICE_H

#include "Link/Resolve/CodeGenerator.h"

namespace outboard {

/// Goes by the first input that is ELF, or has a member that is; then by the
/// first IR, which it compiles; and otherwise takes this machine's. An input
/// that can't be read is left for the link to report.
TargetChoice chooseTarget(const LinkOptions &Options, FileStore &Files,
                          CodeGenerator &Compiler);

} // namespace outboard

#endif // OUTBOARD_LINK_RESOLVE_TARGETCHOICE_H
