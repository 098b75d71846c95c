//===- Deployment.h - Putting the executor on a far machine -----*- C++ -*-===//
///
/// \file
/// The command runs `sh`, which reads Deploy.sh from its input. That needs no
/// quoting, so it suits ssh, which has a shell read its arguments again, and
/// `docker exec -i`, which doesn't. The same streams then carry the file, if it
/// is wanted, and at last the session. So there is one login.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_REMOTE_CARRIERS_DEPLOYMENT_H
#define OUTBOARD_REMOTE_CARRIERS_DEPLOYMENT_H

#include "Remote/Relay/PolledFile.h"

#include <poll.h>

namespace outboard {

/// Talks to the shell at the end of \p Wire until that has become a relay.
/// \p Executor is a file here. \p Await returns once its argument may be ready,
/// or fails.
llvm::Error deployExecutor(relay::ByteStream &Wire, const std::string &Executor,
                           llvm::function_ref<llvm::Error(pollfd)> Await);

} // namespace outboard

#endif // OUTBOARD_REMOTE_CARRIERS_DEPLOYMENT_H
