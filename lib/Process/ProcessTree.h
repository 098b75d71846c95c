//===- ProcessTree.h - Finding a process's descendants ----------*- C++ -*-===//

#ifndef OUTBOARD_PROCESS_PROCESSTREE_H
#define OUTBOARD_PROCESS_PROCESSTREE_H

#include <sys/types.h>

namespace outboard {

/// Signals every process below \p Root, parents first. One that forks meanwhile
/// may be missed; a subreaper can repeat this until it has no child left.
void signalDescendants(pid_t Root, int Signal);

} // namespace outboard

#endif // OUTBOARD_PROCESS_PROCESSTREE_H
