//===- Resources.h - What has been put into the executor --------*- C++ -*-===//
///
/// \file
/// ORC can't rewind. It links lazily, so code that was added before a
/// checkpoint may be linked after it, and nothing un-links it. So the JIT's
/// view always stands, and a fork of a checkpoint is brought up to date.
///
/// A *resource* is whatever one call of the controller's put there: committed
/// memory, a thunk, a library, a stub's pointer. Each is numbered as its call
/// returns, and is put into another process by making the same call, which must
/// have the same result. So an *image*, which is what a checkpoint or a process
/// holds, is little more than a number: it has each resource below that. A call
/// is kept only while its resource is live and some image lacks it.
///
/// An image also keeps what was removed after it was made, because its heap may
/// point there. It then shares a *lease* on the addresses, which are dealt out
/// again only when the last holder has gone.
///
/// All these calls go to the *target*. That is the current process or, while
/// the session is halted, a stand-in that is forked for the purpose: a halt
/// mustn't fail a link, because ORC never retries a failed symbol.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_CONTROLLER_RESOURCES_H
#define OUTBOARD_CONTROLLER_RESOURCES_H

#include "Controller/ExecutorProcess.h"
#include "Support/Await.h"

#include <map>
#include <set>

namespace outboard {

/// Thread-safe.
class Resources {
public:
  /// Names a resource. Zero names none.
  using Key = uint64_t;
  using Lease = std::shared_ptr<void>;
  using ProcessRef = std::shared_ptr<ExecutorProcess>;
  class Image;
  enum class TargetRole { Current, StandIn };

  struct Addition {
    Key Which = 0;
    /// For an error, such as "the library libm.so.6".
    std::string What;
  };

  struct Removal {
    Key Which = 0;
    Lease Addresses;
  };

  /// \p FindStandIn must lead to retarget(), unless it fails. Without it
  /// nothing may be added, as in a branch.
  Resources(ProcessRef First, const SessionState &State,
            std::function<llvm::Error()> FindStandIn)
      : First(First), State(State), FindStandIn(std::move(FindStandIn)),
        Target(std::move(First)) {}

  Key newKey() { return ++LastKey; }

  /// Calls \p Free when its last copy goes.
  template <typename Fn> static Lease lease(Fn Free) {
    return Lease(nullptr, [Free = std::move(Free)](void *) mutable { Free(); });
  }

  /// \name Calls
  /// As ExecutorProcess::call() and callAsync(). With no key, a call only asks.
  /// They block while a checkpoint is being taken, or a stand-in forked.
  /// @{
  template <typename Signature, typename T = void, typename Fn, typename... Ts>
  void addAsync(Addition New, llvm::StringRef Name, Fn Then,
                const Ts &...Arguments) {
    submit(describe<Signature, T>(std::move(New), Name, Arguments...),
           decodeFor<Signature, T>(Name, std::move(Then)));
  }

  /// Calls that must come in the same order in each process take turns.
  std::unique_lock<std::mutex> takeTurn(llvm::StringRef Service);

  /// With a key, it takes that service's turn.
  template <typename Signature, typename T = void, typename... Ts>
  detail::Fallible<T> add(Addition New, llvm::StringRef Name,
                          const Ts &...Arguments) {
    std::unique_lock Turn = New.Which ? takeTurn(Name) : Guard();
    return addOutOfTurn<Signature, T>(std::move(New), Name, Arguments...);
  }
  template <typename Signature, typename T = void, typename... Ts>
  detail::Fallible<T> addOutOfTurn(Addition New, llvm::StringRef Name,
                                   const Ts &...Arguments) {
    return awaitResult<detail::Fallible<T>>([&](auto Then) {
      addAsync<Signature, T>(std::move(New), Name, std::move(Then),
                             Arguments...);
    });
  }

  /// Succeeds if the process is gone, since the resources went with it.
  template <typename Signature, typename... Ts>
  void removeAsync(std::vector<Removal> Old, llvm::StringRef Name,
                   llvm::unique_function<void(llvm::Error)> Then,
                   const Ts &...Arguments) {
    remove(std::move(Old), describe<Signature, void>({}, Name, Arguments...),
           std::move(Then));
  }
  /// @}

  /// For something on this side that goes with resources, and has no call.
  Key note();
  /// Removes without a call.
  void forget(Removal Old);

  /// \name Images
  /// @{

  /// Gives the target's, once \p Park has forked it with no call under way.
  llvm::Expected<std::shared_ptr<Image>>
  save(Deadline Until, llvm::function_ref<llvm::Error()> Park);
  std::shared_ptr<Image> copy(const Image &Original);

  /// Grows whenever there is something new to catch up on.
  uint64_t version() const { return Next; }
  /// Puts what \p Held lacks into \p Process, whose image it is.
  llvm::Error catchUp(ExecutorProcess &Process, Image &Held, Deadline Until);

  /// Catches up, and makes \p Process the target if \p Commit succeeds. Nothing
  /// is added between the two.
  llvm::Error retarget(const ProcessRef &Process, TargetRole As, Image &Held,
                       Deadline Until,
                       llvm::function_ref<llvm::Error()> Commit);
  /// It has ended, and the session hasn't.
  void lose(const ExecutorProcess &Process);
  bool hasTarget();
  /// @}

  /// Ends every lease.
  void close();

private:
  using Guard = std::unique_lock<std::mutex>;
  using Number = uint64_t;
  using ReplyHandler =
      llvm::unique_function<void(ExecutorProcess &, Channel::Reply)>;

  struct Request {
    Addition Adds;
    llvm::StringRef Name;
    WrapperBuffer Arguments;
    /// Gives the error that a reply stands for, if any.
    llvm::Error (*Check)(ExecutorProcess &, llvm::StringRef, Channel::Reply);
    /// Once it is kept.
    std::string Result;
    unsigned Crashes = 0;
  };

  template <typename Signature, typename T, typename... Ts>
  static std::shared_ptr<Request> describe(Addition New, llvm::StringRef Name,
                                           const Ts &...Arguments) {
    auto Check = [](ExecutorProcess &From, llvm::StringRef Name,
                    Channel::Reply Reply) -> llvm::Error {
      auto Value = From.decode<Signature, T>(Name, std::move(Reply));
      if constexpr (std::is_void_v<T>)
        return Value;
      else
        return Value.takeError();
    };
    return std::make_shared<Request>(
        Request{std::move(New), Name,
                detail::encodeArguments<Signature>(Arguments...), Check});
  }

  template <typename Signature, typename T, typename Fn>
  static ReplyHandler decodeFor(llvm::StringRef Name, Fn Then) {
    return [Name, Then = std::move(Then)](ExecutorProcess &From,
                                          Channel::Reply Reply) mutable {
      Then(From.decode<Signature, T>(Name, std::move(Reply)));
    };
  }

  void submit(std::shared_ptr<Request> Call, ReplyHandler Then);
  bool conclude(const ProcessRef &To, bool WentToStandIn,
                const std::shared_ptr<Request> &Call, Channel::Reply &Reply);
  void remove(std::vector<Removal> Old, std::shared_ptr<Request> Call,
              llvm::unique_function<void(llvm::Error)> Then);
  llvm::Error replay(ExecutorProcess &Process, const Request &Call,
                     Deadline Until);

  // These need the lock.
  std::shared_ptr<Image> track(Number Upto, std::vector<Lease> Removed);
  void keep(std::shared_ptr<Request> Call);
  void strike(const Removal &Old);
  void prune();

  const ProcessRef First;
  const SessionState &State;
  const std::function<llvm::Error()> FindStandIn;
  std::atomic<Key> LastKey{0};

  std::mutex Mutex;
  std::condition_variable Changed;
  /// Null while the session is halted and there is no stand-in.
  ProcessRef Target;
  TargetRole Role = TargetRole::Current;
  /// It has every live resource, and these.
  std::vector<Lease> RemovedInTarget;
  unsigned InFlight = 0;
  bool IsSaving = false, IsClosed = false;

  /// The others.
  std::set<Image *> Images;
  std::atomic<Number> Next{0};
  std::map<Number, std::shared_ptr<Request>> Kept;
  /// Of those. Every image has a live resource that isn't listed.
  std::map<Key, Number> Numbers;
  std::map<llvm::StringRef, std::mutex> Turns;
};

} // namespace outboard

#endif // OUTBOARD_CONTROLLER_RESOURCES_H
