//===- Passes.cpp - The order of the passes -------------------------------===//

#include "Link/Passes/Passes.h"

using namespace llvm;

namespace outboard {

namespace {
struct ScheduledPass {
  LinkPhase Phase;
  LinkPass *Run;
  bool ServesJITLinkGraphs = false;
};
} // namespace

static constexpr ScheduledPass Schedule[] = {
    {LinkPhase::BeforePruning, sortInitializers, true},
    {LinkPhase::BeforePruning, relaxThreadLocalAccess},
    {LinkPhase::AfterPruning, gatherThreadLocals},
    {LinkPhase::AfterPruning, addIndirectFunctionStubs},
    {LinkPhase::AfterPruning, buildOffsetTable},
    {LinkPhase::AfterPruning, addRangeThunks},
    {LinkPhase::AfterPruning, reserveUnwindIndex, true},
    {LinkPhase::AfterLayout, fillUnwindIndex, true},
    {LinkPhase::BeforeFixups, resolveOffsetsFromTable},
};

Error runPasses(LinkPhase Phase, jitlink::LinkGraph &G, LinkContext &Context) {
  for (const ScheduledPass &Pass : Schedule)
    if (Pass.Phase == Phase &&
        (Pass.ServesJITLinkGraphs || !Context.IsFromJITLink))
      if (Error Err = Pass.Run(G, Context))
        return Err;
  return Error::success();
}

} // namespace outboard
