//===- Subscribers.h - Who is to hear of which state ------------*- C++ -*-===//

#ifndef OUTBOARD_CONTROLLER_SUBSCRIBERS_H
#define OUTBOARD_CONTROLLER_SUBSCRIBERS_H

#include "Controller/ExecutorStatus.h"

#include <map>

namespace outboard {

/// It calls nobody, and has no lock.
class Subscribers {
public:
  using Callback = std::shared_ptr<std::function<void(ExecutorState)>>;
  using ID = uint64_t;

  /// With a \p Goal it hears once, at that state or past it. Otherwise it hears
  /// of every state.
  ID add(Callback Notify, std::optional<ExecutorState> Goal = std::nullopt) {
    All.emplace(Added, Subscriber{std::move(Notify), Goal});
    return Added++;
  }

  /// Gives null if it has already been taken.
  Callback take(ID Which) {
    auto Found = All.extract(Which);
    return Found ? std::move(Found.mapped().Notify) : nullptr;
  }

  /// Gives those that are to hear of \p Entered, oldest first, and forgets the
  /// ones that will hear no more. With \p OnlyGoals, leaves out those with
  /// none.
  std::vector<Callback> takeDue(ExecutorState Entered, bool OnlyGoals = false) {
    std::vector<Callback> Due;
    std::erase_if(All, [&](const auto &Entry) {
      const auto &[Notify, Goal] = Entry.second;
      if (Goal ? !hasReached(Entered, *Goal) : OnlyGoals)
        return false;
      Due.push_back(Notify);
      return Goal || isFinal(Entered);
    });
    return Due;
  }

private:
  struct Subscriber {
    Callback Notify;
    std::optional<ExecutorState> Goal;
  };

  ID Added = 0;
  std::map<ID, Subscriber> All;
};

} // namespace outboard

#endif // OUTBOARD_CONTROLLER_SUBSCRIBERS_H
