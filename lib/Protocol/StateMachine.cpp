//===- StateMachine.cpp - Which frame may come next -----------------------===//

#include "Protocol/StateMachine.h"
#include "Support/Error.h"

using namespace llvm;

namespace outboard {

static constexpr auto Bad = std::nullopt;
static constexpr std::optional<StateMachine::State> Next[3][4] = {
    // clang-format off
    //                 Setup               Hangup                Result              CallWrapper
    /* BeforeSetup */ {StateMachine::Open, StateMachine::HungUp, Bad,                Bad},
    /* Open */        {Bad,                StateMachine::HungUp, StateMachine::Open, StateMachine::Open},
    /* HungUp */      {Bad,                Bad,                  Bad,                Bad},
    // clang-format on
};

Error StateMachine::advance(const FrameHeader &Header) {
  std::optional<State> After = Next[Now][uint64_t(Header.Op)];
  if (!After) {
    if (Now == BeforeSetup)
      return makeError("the first frame is a " + toString(Header.Op) +
                       ", not Setup");
    if (Now == HungUp)
      return makeError("a " + toString(Header.Op) + " came after Hangup");
    return makeError(Sender == Role::Executor
                         ? "got a second Setup"
                         : "got a Setup, which only an executor sends");
  }
  if (Header.Op == Opcode::Setup && (Header.Sequence || Header.Tag))
    return makeError("Setup's sequence number and tag must be zero");
  Now = *After;
  return Error::success();
}

} // namespace outboard
