//===- Checkpoints.cpp - Checkpoints, from C ------------------------------===//

#include "C/Executor.h"
#include "outboard/Checkpoint.h"

using namespace llvm;
using namespace outboard;
using namespace outboard::capi;

struct outboard_checkpoint {
  ExecutorRef Executor;
  Checkpoint Mark;
};

outboard_error *outboard_checkpoint_take(outboard_executor *Executor,
                                         bool AllowThreads,
                                         outboard_checkpoint **Result) {
  clear(Result);
  OUTBOARD_REQUIRE(Executor, "executor");
  OUTBOARD_REQUIRE(Result, "checkpoint");
  return Executor->Ref.run([&](LiveExecutor &Live) -> Error {
    // Or they would run again after each restore.
    if (Error Err = Live.TheCode->initialize())
      return asLinkError(std::move(Err));
    auto Mark = checkpoint(Live.TheCode->remote(), {AllowThreads});
    if (Mark)
      *Result = new outboard_checkpoint{Executor->Ref, *Mark};
    return Mark.takeError();
  });
}

outboard_error *outboard_checkpoint_restore(outboard_checkpoint *Saved) {
  OUTBOARD_REQUIRE(Saved, "checkpoint");
  return Saved->Executor.run([&](LiveExecutor &Live) {
    Error Err = Saved->Mark.restore();
    Live.TheCode->noteChange();
    return Err;
  });
}

void outboard_checkpoint_free(outboard_checkpoint *Saved) { delete Saved; }
