//===- Channel.cpp - Calls in both directions over one transport ----------===//

#include "Channel/Channel.h"
#include "Channel/FanOut.h"
#include "Protocol/Payloads.h"
#include "Support/Demangle.h"
#include "Support/Error.h"
#include "Support/SPS.h"
#include "Support/Units.h"
#include "System/Time.h"
#include "outboard/Errors.h"

#include "llvm/ADT/StringExtras.h"

#include <sched.h>

using namespace llvm;

namespace outboard {

static constexpr unsigned MaxInlineDepth = 16;
/// How long a Hangup may wait behind frames that the peer isn't reading.
static constexpr Duration HangupTime = 300ms;

namespace {
/// What this thread is in the middle of.
struct ThreadState {
  unsigned InlineDepth = 0;
  const Channel *Serves = nullptr;
  uint64_t Sequence = 0;
  bool AnswerFreesPrimary = false;
  Channel::WaitObserver *Observer = nullptr;
};
} // namespace
static thread_local ThreadState ThisThread;

Channel::InlineScope::InlineScope() { ++ThisThread.InlineDepth; }
Channel::InlineScope::~InlineScope() { --ThisThread.InlineDepth; }

Channel::WaitObserver::WaitObserver()
    : Outer(std::exchange(ThisThread.Observer, this)) {}
Channel::WaitObserver::~WaitObserver() { ThisThread.Observer = Outer; }

void Channel::WaitObserver::await(function_ref<bool(Deadline)> WaitUntil) {
  WaitObserver *Observer = ThisThread.Observer;
  while (!WaitUntil(Observer ? Observer->nextLook() : Deadline::never()))
    if (Observer)
      Observer->look();
}

static uint64_t frameSize(Pieces Payload) {
  uint64_t Size = sizeof(FrameHeader);
  for (ArrayRef<char> Piece : Payload)
    Size += Piece.size();
  return Size;
}

static std::string tooLarge(const char *What, uint64_t Size, uint64_t Limit) {
  return (Twine(What) + " of " + Twine(Size) +
          " bytes is past the frame limit of " + formatSize(Limit))
      .str();
}

/// A peer's words end up on somebody's terminal.
static std::string withoutControlCharacters(std::string Text) {
  for (char &C : Text)
    if (isASCII(C) && !isPrint(C) && C != '\n' && C != '\t')
      C = '?';
  return Text;
}

static Error failureFor(const Outcome &Ending, bool IsHalt) {
  return IsHalt ? make_error<Halted>(Ending) : make_error<SessionEnded>(Ending);
}

Channel::Channel(Role Self, std::unique_ptr<Transport> NewBytes,
                 Delegate &Owner, const ChannelOptions &Options,
                 std::optional<FrameReader::StallLimit> Stall)
    : Side(Self), Owner(Owner), Options(Options), Bytes(std::move(NewBytes)),
      In(Self == Role::Controller ? Role::Executor : Role::Controller,
         Options.MaxFrameBytes, std::move(Stall)),
      Out(*Bytes, Options.MaxQueuedBytes,
          [this](Error Problem) { handleBreak(std::move(Problem)); }),
      Workers(Mutex, *this) {
  if (Side == Role::Controller)
    Origin.emplace();
}

Channel::~Channel() {
  assert(Ending && "a channel must be finished before it is destroyed");
  Workers.join();
  Out.join();
}

//===----------------------------------------------------------------------===//
// Starting
//===----------------------------------------------------------------------===//

void Channel::sendSetup(ArrayRef<char> Payload) {
  send(Opcode::Setup, 0, 0, Payload);
}

Channel::Reply Channel::awaitSetup() {
  WorkerPool::Guard Lock(Mutex);
  if (Ending)
    return failureFor(*Ending, IsHalted);
  Caller Self;
  AwaitsSetup = &Self;
  await(Lock, Self, Deadline::never());
  AwaitsSetup = nullptr;
  return std::move(*Self.Answer);
}

void Channel::replaceTransport(std::unique_ptr<Transport> Next) {
  Out.redirect(*Next);
  WorkerPool::Guard Lock(Mutex);
  std::swap(Bytes, Next);
  if (IsDraining || IsClosed)
    Bytes->shutdown();
}

void Channel::allowThreads() {
  Out.allowThread();
  WorkerPool::Guard Lock(Mutex);
  Workers.allowThreads();
}

void Channel::awaitWorkers() {
  WorkerPool::Guard Lock(Mutex);
  while (Workers.isStartingWorker()) {
    Lock.unlock();
    ::sched_yield();
    Lock.lock();
  }
}

std::optional<Frame> Channel::serve() {
  WorkerPool::Guard Lock(Mutex);
  if (Workers.hasThreads())
    Out.allowThread();
  Workers.workAsPrimary(Lock);
  std::optional<Frame> Call = std::exchange(LoneCall, std::nullopt);
  Lock.unlock();
  if (Call) {
    Workers.join();
    Out.pause();
  }
  return Call;
}

Error Channel::prepareToServe() {
  WorkerPool::Guard Lock(Mutex);
  return Workers.preparePrimary();
}

Error Channel::serveInBackground() {
  Out.allowThread();
  WorkerPool::Guard Lock(Mutex);
  return Workers.startPrimary();
}

//===----------------------------------------------------------------------===//
// Calling
//===----------------------------------------------------------------------===//

/// Sends a call, and returns with the lock held. False if it is already
/// answered, and then the lock may not be.
bool Channel::begin(WorkerPool::Guard &Lock, Caller &Self, uint64_t Tag,
                    Pieces Arguments) {
  if (isInherited()) {
    Self.Answer.emplace(make_error<SessionEnded>(inheritedOutcome()));
    return false;
  }
  Lock.lock();
  if (Ending) {
    Self.Answer.emplace(failureFor(*Ending, IsHalted));
    return false;
  }
  if (uint64_t Size = frameSize(Arguments); Size > Options.MaxFrameBytes) {
    Self.Answer.emplace(
        makeError(tooLarge("a call", Size, Options.MaxFrameBytes)));
    return false;
  }
  Self.Sequence = NextSequence++;
  Pending[Self.Sequence] = {&Self, nullptr, Tag};
  Lock.unlock();

  bool WasSent =
      IsClosed || send(Opcode::CallWrapper, Self.Sequence, Tag, Arguments);
  Lock.lock();
  if (!WasSent && Pending.erase(Self.Sequence))
    Self.Answer.emplace(make_error<QueueFull>());
  return !Self.Answer;
}

// A call passes through a score of small functions at each end. Flattening the
// ways in, here and below, saves a tenth of its time.
[[gnu::flatten]] Channel::Reply Channel::call(uint64_t Tag, Pieces Arguments,
                                              Deadline Until) {
  Caller Self;
  WorkerPool::Guard Lock(Mutex, std::defer_lock);
  bool IsNested = ThisThread.Serves == this;
  if (IsNested && Nesting.load(std::memory_order_relaxed) >= MaxNesting)
    return makeError("calls are nested more than " + Twine(MaxNesting) +
                     " deep");
  if (begin(Lock, Self, Tag, Arguments)) {
    Nesting.store(Nesting + IsNested, std::memory_order_relaxed);
    awaitObserved(Lock, Self, Until);
    Nesting.store(Nesting - IsNested, std::memory_order_relaxed);
  }
  if (Self.Answer)
    return std::move(*Self.Answer);
  Pending[Self.Sequence].Waiting = nullptr;
  return make_error<TimedOut>();
}

/// True, with the lock dropped, if the call is answered. Otherwise keeps the
/// lock.
[[gnu::flatten]] bool Channel::beginAsync(WorkerPool::Guard &Lock, Caller &Self,
                                          uint64_t Tag, Pieces Arguments,
                                          Duration InlineWait) {
  if (begin(Lock, Self, Tag, Arguments)) {
    bool IsPipelining = PipeliningThread == ::pthread_self() &&
                        Pending.contains(PipeliningCall);
    if (!IsPipelining && InlineWait != 0s &&
        ThisThread.InlineDepth < MaxInlineDepth)
      await(Lock, Self, InlineWait);
  }
  if (!Self.Answer)
    return false;
  if (Lock)
    Lock.unlock();
  return true;
}

void Channel::leavePending(Caller &Self, ReplyHandler OnReply) {
  PendingCall &Call = Pending[Self.Sequence];
  Call = {nullptr, std::move(OnReply), Call.Tag};
  ++PendingHandlers;
  PipeliningThread = ::pthread_self();
  PipeliningCall = Self.Sequence;
  handOffRole();
}

void Channel::callBatch(uint64_t Tag, size_t Count,
                        function_ref<Pieces(size_t)> ArgumentsOf,
                        const std::function<void(size_t, Reply)> &OnReply) {
  if (isInherited()) {
    for (size_t Call = 0; Call != Count; ++Call)
      OnReply(Call, make_error<SessionEnded>(inheritedOutcome()));
    return;
  }
  constexpr size_t Window = 32;
  Caller InFlight[Window];
  Duration InlineWait = ThisThread.InlineDepth < MaxInlineDepth ? 5ms : 0ms;
  for (size_t Sent = 0, Done = 0; Done != Count; ++Done) {
    for (; Sent != Count && Sent != Done + Window; ++Sent) {
      WorkerPool::Guard Lock(Mutex, std::defer_lock);
      InFlight[Sent % Window].Answer.reset();
      begin(Lock, InFlight[Sent % Window], Tag, ArgumentsOf(Sent));
    }
    Caller &Oldest = InFlight[Done % Window];
    WorkerPool::Guard Lock(Mutex);
    if (InlineWait != 0s)
      await(Lock, Oldest, InlineWait);
    if (Oldest.Answer) {
      Lock.unlock();
      InlineScope Scope;
      OnReply(Done, std::move(*Oldest.Answer));
    } else {
      InlineWait = 0s;
      leavePending(Oldest, [OnReply, Done](Reply Late) {
        OnReply(Done, std::move(Late));
      });
    }
  }
}

void Channel::expire(uint64_t Sequence) {
  WorkerPool::Guard Lock(Mutex);
  auto Found = Pending.find(Sequence);
  if (Found == Pending.end() || !Found->second.Handler)
    return;
  --PendingHandlers;
  Workers.queue(
      [Handler = std::exchange(Found->second.Handler, nullptr)]() mutable {
        Handler(make_error<TimedOut>());
      });
}

/// Reads, or sleeps while another thread does, until the answer or the
/// deadline.
void Channel::await(WorkerPool::Guard &Lock, Caller &Self, Deadline Until) {
  ++Callers;
  ReadResult Last = ReadResult::Again;
  while (!Self.Answer && Last != ReadResult::TimedOut) {
    if (Last == ReadResult::Again && Workers.tryTakeRole()) {
      Last = readOne(Lock, ReadBy::Caller, Until);
      // Others' frames may keep coming long after this caller should have left.
      if (!Self.Answer && Until.hasPassed())
        break;
      continue;
    }
    Waiting.push_back(Self);
    Last = Self.sleep(Lock, Until, &Spin) ? ReadResult::Again
                                          : ReadResult::TimedOut;
    Waiting.remove(Self);
  }
  if (--Callers == 0 && Releasing)
    Releasing->wake();
  handOffRole();
}

void Channel::awaitObserved(WorkerPool::Guard &Lock, Caller &Self,
                            Deadline Until) {
  WaitObserver *Observer = ThisThread.Observer;
  if (!Observer)
    return await(Lock, Self, Until);
  for (;;) {
    await(Lock, Self, std::min(Until, Observer->nextLook()));
    if (Self.Answer || Until.hasPassed())
      return;
    Lock.unlock();
    Observer->look();
    Lock.lock();
  }
}

/// Finds a reader at once if anyone still needs one. If not, the role lies free
/// for the next caller, or for the standby worker.
void Channel::handOffRole() {
  if (!Workers.roleIsFree())
    return;
  if (!Waiting.empty())
    Waiting.front().wake();
  else if (PendingHandlers)
    Workers.wakeReader();
}

void Channel::noteAnswered(const FrameHeader &Call) {
  if (ThisThread.Serves == this && ThisThread.AnswerFreesPrimary &&
      ThisThread.Sequence == Call.Sequence)
    Workers.primaryIsFinishing();
  CallsAnswered.fetch_add(1, std::memory_order_relaxed);
  if (Side == Role::Controller)
    BytesAnswered.fetch_add(Call.Size, std::memory_order_relaxed);
}

void Channel::sendThrown(const FrameHeader &Call,
                         ArrayRef<ThrownException> Exceptions) {
  std::string Bytes = encodeThrown(Exceptions);
  if (uint64_t Size = frameSize(asBytes(Bytes)); Size > Options.MaxFrameBytes)
    return sendResult(Call, WrapperBuffer::createOutOfBandError(tooLarge(
                                "an exception", Size, Options.MaxFrameBytes)));
  noteAnswered(Call);
  send(Opcode::Result, Call.Sequence, ThrewTag, asBytes(Bytes));
}

[[gnu::flatten]] void Channel::sendResult(const FrameHeader &Call,
                                          const WrapperBuffer &Result) {
  uint64_t Sequence = Call.Sequence;
  noteAnswered(Call);
  std::string Problem;
  if (const char *Message = Result.getOutOfBandError()) {
    Problem = Message;
  } else if (uint64_t Size = frameSize(bytesOf(Result));
             Size > Options.MaxFrameBytes) {
    Problem = tooLarge("a result", Size, Options.MaxFrameBytes);
  } else {
    send(Opcode::Result, Sequence, 0, bytesOf(Result));
    return;
  }
  // A stock peer refuses the tag. An empty Result is all that it can be told.
  if (PeerIsOutboard)
    send(Opcode::Result, Sequence, OutOfBandErrorTag, asBytes(Problem));
  else
    send(Opcode::Result, Sequence, 0, {});
}

bool Channel::send(Opcode Op, uint64_t Sequence, uint64_t Tag, Pieces Payload) {
  // Of two threads that hang up, the second returns before the first has sent
  // the Hangup. What it then answers must not get ahead of that.
  if (Op == Opcode::Result && IsClosed)
    return false;
  FrameHeader Header{frameSize(Payload), Op, Sequence, Tag};
  if (IsTraced)
    trace("send", Header);
  return Out.send(Header, Payload);
}

void Channel::trace(const char *Direction, const FrameHeader &Header) {
  std::string Line = (Twine(Direction) + " " + toString(Header.Op) +
                      " seq=" + Twine(Header.Sequence) + " target=0x" +
                      utohexstr(Header.Tag, /*LowerCase=*/true) +
                      " size=" + Twine(Header.Size))
                         .str();
  std::lock_guard Lock(TraceMutex);
  if (Options.Trace)
    Options.Trace(Line);
}

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

[[gnu::flatten]] bool Channel::readAsWorker(WorkerPool::Guard &Lock,
                                            bool IsPrimary) {
  return readOne(Lock, IsPrimary ? ReadBy::Primary : ReadBy::Worker,
                 Deadline::never()) == ReadResult::Again;
}

/// Starts with the role and the lock, and ends with only the lock.
Channel::ReadResult Channel::readOne(WorkerPool::Guard &Lock, ReadBy Who,
                                     Deadline Until) {
  Lock.unlock();
  Frame Next;
  FrameReader::Status Status = In.read(*Bytes, Until, Next);
  if (Status == FrameReader::GotFrame && IsTraced)
    trace("recv", Next);
  Lock.lock();
  // Or a worker would be started, to stand by for nothing.
  if (Status == FrameReader::Closed ||
      (Status == FrameReader::GotFrame && Next.Op == Opcode::Hangup))
    Workers.stopReading();
  Workers.releaseRole();
  if (Status == FrameReader::TimedOut)
    return ReadResult::TimedOut;
  if (Status == FrameReader::Closed)
    return closeAsReader(Lock, In.takeCloseReason());
  if (IsClosed)
    return ReadResult::Again;

  switch (Next.Op) {
  case Opcode::Result:
    return takeResult(Lock, Who, Next);
  case Opcode::CallWrapper:
    return takeCall(Lock, Who, Next);
  case Opcode::Setup:
    assert(AwaitsSetup && "only awaitSetup() reads before Setup");
    AwaitsSetup->Answer.emplace(std::move(Next.Payload));
    return ReadResult::Again;
  case Opcode::Hangup:
    Expected<HangupInfo> Info = HangupInfo::decode(bytesOf(Next.Payload));
    if (!Info)
      return closeAsReader(
          Lock, {CloseReason::ProtocolError, toString(Info.takeError())});
    return closeAsReader(
        Lock, {Info->Problem ? CloseReason::PeerError : CloseReason::PeerHungUp,
               withoutControlCharacters(
                   abbreviate(Info->Problem.value_or(""), 64 << 10))});
  }
  llvm_unreachable("the decoder checks the opcode");
}

static Channel::Reply replyIn(Frame &Result) {
  if (Result.Tag == ThrewTag)
    return decodeThrown(bytesOf(Result.Payload));
  if (Result.Tag == OutOfBandErrorTag)
    return WrapperBuffer::createOutOfBandError(
        std::string(Result.Payload.data(), Result.Payload.size()));
  return std::move(Result.Payload);
}

Channel::ReadResult Channel::takeResult(WorkerPool::Guard &Lock, ReadBy Who,
                                        Frame &Result) {
  // The bound also keeps DenseMap's reserved keys away from it.
  auto Found = Result.Sequence < NextSequence ? Pending.find(Result.Sequence)
                                              : Pending.end();
  if (Found == Pending.end())
    return closeAsReader(Lock, {CloseReason::ProtocolError,
                                "got a Result for no call (sequence number " +
                                    utostr(Result.Sequence) + ")"});
  if (Result.Tag && (!PeerIsOutboard || Result.Tag > ThrewTag ||
                     (Result.Tag == ThrewTag && Side != Role::Controller)))
    return closeAsReader(
        Lock, {CloseReason::ProtocolError,
               "a Result has the unknown tag " + utostr(Result.Tag)});

  if (Caller *Blocked = Found->second.Waiting) {
    Pending.erase(Found);
    Blocked->Answer.emplace(replyIn(Result));
    Blocked->wake();
    // A worker that steps aside lets this caller read its next reply itself.
    if (Who == ReadBy::Caller || PendingHandlers)
      return ReadResult::Again;
    handOffRole();
    return ReadResult::StepAside;
  }

  ReplyHandler Handler = std::move(Found->second.Handler);
  Pending.erase(Found);
  if (!Handler)
    return ReadResult::Again;
  --PendingHandlers;
  auto Complete = [Handler = std::move(Handler),
                   Result = std::move(Result)]() mutable {
    std::exchange(Handler, nullptr)(replyIn(Result));
  };
  // A caller may hold locks that another call's handler needs.
  if (Who != ReadBy::Caller && Workers.shouldRunHere(Who == ReadBy::Primary))
    Workers.runHere(Lock, Who == ReadBy::Primary, Complete);
  else
    Workers.queue(std::move(Complete));
  return ReadResult::Again;
}

/// Needs the lock. Not reading would be no way to push back: the Results that
/// the handlers are waiting for come by the same stream.
std::optional<std::string> Channel::findFlood() const {
  FrameWriter::ResultTally Unread = Out.unreadResults();
  if (CallsReceived - CallsAnswered + Unread.Count >= MaxOutstandingCalls)
    return "the executor is flooding the controller: " +
           utostr(MaxOutstandingCalls) + " of its calls are outstanding";
  if (BytesReceived - BytesAnswered + Unread.Bytes >= MaxOutstandingBytes)
    return "the executor is flooding the controller: its outstanding calls "
           "hold " +
           formatSize(MaxOutstandingBytes);
  return std::nullopt;
}

Channel::ReadResult Channel::takeCall(WorkerPool::Guard &Lock, ReadBy Who,
                                      Frame &Call) {
  if (Side == Role::Controller)
    if (std::optional<std::string> Flood = findFlood())
      return closeAsReader(Lock, {CloseReason::ProtocolError, *Flood});
  bool IsAlone = CallsReceived++ == CallsAnswered;
  BytesReceived += Call.Size;
  if (IsAlone && Owner.runsAlone(Call.Tag)) {
    LoneCall = std::move(Call);
    Workers.pause();
    return ReadResult::Again;
  }
  auto Run = [&] { runCall(std::move(Call)); };
  if (Who != ReadBy::Caller && Workers.shouldRunHere(Who == ReadBy::Primary)) {
    Workers.runHere(Lock, Who == ReadBy::Primary, Run);
    return ReadResult::Again;
  }
  if (Who == ReadBy::Caller && ThisThread.InlineDepth < MaxInlineDepth &&
      Owner.runsInline(Call.Tag)) {
    InlineScope Scope;
    Lock.unlock();
    Run();
    Lock.lock();
    return ReadResult::Again;
  }
  Workers.queue([this, Call = std::move(Call)]() mutable {
    if (!IsClosed)
      runCall(std::move(Call));
  });
  // More calls tend to follow, and a worker that reads them can run them
  // itself.
  return Who == ReadBy::Caller && Workers.hasThreads() ? ReadResult::StepAside
                                                       : ReadResult::Again;
}

void Channel::runCall(Frame Call) {
  ThreadState &State = ThisThread;
  ThreadState Outer = State;
  // A controller's handler may answer early and then go on working.
  State = {Outer.InlineDepth, this, Call.Sequence,
           Side == Role::Executor && Workers.isPrimaryThread()};
  Owner.handleCall(std::move(Call));
  State = Outer;
}

//===----------------------------------------------------------------------===//
// Ending
//===----------------------------------------------------------------------===//

/// Needs the lock. True for the first reason only.
bool Channel::markClosed(CloseReason &Why) {
  if (IsClosed)
    return false;
  IsClosed = true;
  Why.CallsWerePending = !Pending.empty() || CallsAnswered != CallsReceived;
  Workers.stopReading();
  return true;
}

void Channel::completeClose(const CloseReason &Why,
                            std::optional<std::string> Problem) {
  if (Why.What == CloseReason::ProtocolError)
    Problem = "protocol error: " + Why.Message;
  if (Why.What == CloseReason::HungUp ||
      Why.What == CloseReason::ProtocolError) {
    send(Opcode::Hangup, 0, 0,
         asBytes(HangupInfo{std::move(Problem)}.encode()));
    Out.flush(HangupTime);
  }
  if (WorkerPool::Guard Lock(Mutex); Bytes)
    Bytes->shutdown();
  Owner.handleClose(Why);
}

void Channel::close(CloseReason Why, std::optional<std::string> Problem) {
  WorkerPool::Guard Lock(Mutex);
  if (!markClosed(Why))
    return;
  Lock.unlock();
  completeClose(Why, std::move(Problem));
}

Channel::ReadResult Channel::closeAsReader(WorkerPool::Guard &Lock,
                                           CloseReason Why) {
  if (markClosed(Why)) {
    Lock.unlock();
    completeClose(Why, std::nullopt);
    Lock.lock();
  }
  return ReadResult::Again;
}

void Channel::hangUp(std::optional<std::string> Problem) {
  close({CloseReason::HungUp, Problem.value_or("")}, Problem);
}

void Channel::reject(std::string Problem) {
  close({CloseReason::ProtocolError, std::move(Problem)});
}

/// A peer that has stopped reading may have said why first, so read on.
void Channel::handleBreak(Error Problem) {
  if (Problem)
    close(closeReasonFor(std::move(Problem)));
  else
    drain();
}

void Channel::drain() {
  WorkerPool::Guard Lock(Mutex);
  if (!Bytes)
    return;
  IsDraining = true;
  Bytes->shutdown();
  if (Workers.roleIsFree() && !Waiting.empty())
    Waiting.front().wake();
  else
    Workers.wakeReader();
}

bool Channel::isCalling(function_ref<bool(uint64_t)> Matches) {
  WorkerPool::Guard Lock(Mutex);
  return any_of(Pending,
                [&](const auto &Entry) { return Matches(Entry.second.Tag); });
}

bool Channel::abandonIf(function_ref<bool(uint64_t)> Matches) {
  WorkerPool::Guard Lock(Mutex);
  CloseReason Why;
  return any_of(Pending,
                [&](const auto &Entry) { return Matches(Entry.second.Tag); }) &&
         markClosed(Why);
}

void Channel::finish(const Outcome &Final, bool IsHalt) {
  close({CloseReason::Lost});

  WorkerPool::Guard Lock(Mutex);
  if (Ending && (!IsHalted || IsHalt))
    return;
  Ending = Final;
  IsHalted = IsHalt;
  // abandonIf() left it open.
  if (Bytes)
    Bytes->shutdown();

  auto Fail = [&](Caller &Blocked) {
    if (!Blocked.Answer)
      Blocked.Answer.emplace(failureFor(Final, IsHalt));
    Blocked.wake();
  };
  if (AwaitsSetup)
    Fail(*AwaitsSetup);
  std::vector<std::pair<uint64_t, ReplyHandler>> Handlers;
  for (auto &[Sequence, Call] : Pending) {
    if (Call.Waiting)
      Fail(*Call.Waiting);
    else if (Call.Handler)
      Handlers.emplace_back(Sequence, std::move(Call.Handler));
  }
  Pending.clear();
  PendingHandlers = 0;
  Workers.stop();
  Lock.unlock();

  sort(Handlers, less_first());
  auto Run = [&](size_t I) {
    std::exchange(Handlers[I].second, nullptr)(failureFor(Final, IsHalt));
  };
  fanOut(Handlers.size(), Run, &Workers);
}

void Channel::release() {
  Out.join();
  // Each has been answered and woken, and may be finishing an inline handler.
  WorkerPool::Guard Lock(Mutex);
  while (Callers) {
    WorkerPool::Waiter Self;
    Releasing = &Self;
    Self.sleep(Lock, Deadline::never(), nullptr);
    Releasing = nullptr;
  }
  std::unique_ptr<Transport> Released = std::move(Bytes);
  Lock.unlock();
  std::function<void(StringRef)> Trace;
  std::lock_guard TraceLock(TraceMutex);
  Trace.swap(Options.Trace);
}

bool Channel::isInHandler() const {
  return Thread::isOwnedBy(&Workers) || isRunningCall();
}

bool Channel::isRunningCall() const { return ThisThread.Serves == this; }

} // namespace outboard
