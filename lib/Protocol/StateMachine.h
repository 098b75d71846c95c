//===- StateMachine.h - Which frame may come next ---------------*- C++ -*-===//

#ifndef OUTBOARD_PROTOCOL_STATEMACHINE_H
#define OUTBOARD_PROTOCOL_STATEMACHINE_H

#include "Protocol/Frame.h"

namespace outboard {

enum class Role { Controller, Executor };

/// Follows the frames that one side sends. Each end runs one for its peer; the
/// rules are the same for both roles, which differ only in where they start.
class StateMachine {
public:
  enum State { BeforeSetup, Open, HungUp };

  explicit StateMachine(Role Sender)
      : Sender(Sender), Now(Sender == Role::Executor ? BeforeSetup : Open) {}

  /// Moves past \p Header, or says why the sender may not send it.
  llvm::Error advance(const FrameHeader &Header);

  State state() const { return Now; }

private:
  const Role Sender;
  State Now;
};

} // namespace outboard

#endif // OUTBOARD_PROTOCOL_STATEMACHINE_H
