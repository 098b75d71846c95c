//===- StreamPump.cpp - A multiplexer with its files and its clock --------===//

#include "Remote/Relay/StreamPump.h"
#include "Support/Units.h"

#include "llvm/ADT/SmallVector.h"

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

using namespace llvm;

namespace outboard::relay {

/// Sources rest while this much waits for the wire, so that a command or a
/// heartbeat is never far from the front.
static constexpr size_t MaxBacklogBytes = 2 * MaxBlockBytes;
/// So that a peer who never pauses can't starve the rest of the loop.
static constexpr unsigned MaxReadsInARow = 32;
/// How long a process that has announced its suspension may take to stop.
static constexpr Duration SuspensionTime = 1s;
/// Nothing tells a thread that its process has come to the foreground.
static constexpr Duration BackgroundRest = 100ms;

//===----------------------------------------------------------------------===//
// Streams
//===----------------------------------------------------------------------===//

StreamPump::StreamPump(Side Own) : Own(Own), Mux(Own), Scratch(MaxBlockBytes) {
  for (Stream S : AllStreams)
    Ports.try_emplace(S);
}

MutableArrayRef<char> StreamPump::Port::space() {
  // Large blocks of malloc's all start at one place in a page, and a packet has
  // a short header. On Zen 3, a copy that moves bytes just that far within
  // their page takes eight times as long.
  constexpr size_t Skew = 2048;
  if (!Buffer)
    Buffer = std::make_unique_for_overwrite<char[]>(Skew + MaxBlockBytes);
  return {Buffer.get() + Skew, MaxBlockBytes};
}

void StreamPump::attach(StreamID S, PolledFile File) {
  Ports[S].File = std::move(File);
  Ports[S].IsAttached = true;
}

void StreamPump::attachKeyboard(PolledFile Terminal) {
  attach(Stdin, std::move(Terminal));
  Ports[Stdin].IsKeyboard = true;
}

/// At most. A terminal counts only a part of what it holds, which is under a
/// block.
size_t StreamPump::bytesHeldBy(const Port &Source) {
  int Held = MaxBlockBytes;
  if (!::isatty(Source.File.fd()))
    ::ioctl(Source.File.fd(), FIONREAD, &Held);
  return Held;
}

void StreamPump::finishSource(StreamID S) {
  Port &Source = Ports[S];
  Source.IsAttached = true;
  Source.BytesLeft = bytesHeldBy(Source);
  if (!*Source.BytesLeft)
    Source.File.close();
}

void StreamPump::finishSources() {
  for (StreamID S : make_first_range(Ports))
    if (isSource(S))
      finishSource(S);
}

static bool isWrittenBy(MemberID Member, StreamID S) {
  return Member == FirstMember ? S == FromExecutor
                               : S.Member == Member && S.Kind != ToExecutor;
}

void StreamPump::finishSources(MemberID Member) {
  for (StreamID S : make_first_range(Ports))
    if (isWrittenBy(Member, S))
      finishSource(S);
}

bool StreamPump::hasPassedOn(MemberID Member) const {
  return all_of(make_first_range(Ports), [&](StreamID S) {
    return !isWrittenBy(Member, S) || (Mux.hasEnded(S) && !isDelivering(S));
  });
}

void StreamPump::close(MemberID Member) {
  if (Member == FirstMember)
    return;
  std::erase_if(
      Ports, [&](const auto &Entry) { return Entry.first.Member == Member; });
  Mux.close(Member);
}

StreamPump::Mark StreamPump::markOutput(MemberID Member) const {
  Mark Ends;
  for (const auto &[S, Each] : Ports)
    if (S.Kind >= Stdout && (!S.Member || S.Member == Member))
      Ends.emplace_back(S, Mux.position(S) +
                               (isSource(S)
                                    ? Each.Staged.size() + bytesHeldBy(Each)
                                    : Mux.received(S).size()));
  return Ends;
}

bool StreamPump::hasPassed(const Mark &Wanted) const {
  return all_of(Wanted, [&](const auto &Entry) {
    auto [S, End] = Entry;
    auto Found = Ports.find(S);
    if (Found == Ports.end() || Mux.position(S) >= End)
      return true;
    // There may have been less, or it may have been dropped.
    if (!isSource(S))
      return Mux.received(S).empty();
    pollfd Source{Found->second.File.fd(), POLLIN, 0};
    return Found->second.Staged.empty() &&
           !pollUntil(Source, Deadline::immediate());
  });
}

bool StreamPump::hasSentAll() {
  return Mux.outgoing().empty() &&
         all_of(make_first_range(Ports),
                [&](StreamID S) { return !isSource(S) || Mux.hasEnded(S); });
}

bool StreamPump::hasReceivedAll(bool OfMembersToo) const {
  return all_of(make_first_range(Ports), [&](StreamID S) {
    return isSource(S) || (S.Member && !OfMembersToo) || Mux.hasEnded(S);
  });
}

bool StreamPump::isDeliveringAny(std::initializer_list<Stream> Kinds) const {
  return any_of(make_first_range(Ports), [&](StreamID S) {
    return is_contained(Kinds, S.Kind) && isDelivering(S);
  });
}

bool StreamPump::isDelivering(StreamID S) const {
  return Ports.at(S).File && !Mux.received(S).empty();
}

bool StreamPump::wantsInput(StreamID S) {
  return Peer && Ports[S].File && Ports[S].Staged.empty() &&
         Mux.outgoing().size() < MaxBacklogBytes;
}

void StreamPump::readSource(StreamID S) {
  Port &Source = Ports[S];
  if (Source.IsKeyboard)
    return readKeyboard(Source);
  MutableArrayRef<char> Space =
      Source.space().take_front(Source.BytesLeft.value_or(SIZE_MAX));
  // A terminal's master side ends with an error, and so does a stream that was
  // opened for writing only.
  Transfer Got =
      expectedToOptional(Source.File.read(Space)).value_or(Transfer::closed());
  Source.Staged = {Space.data(), Got.Bytes};
  if (Source.BytesLeft)
    *Source.BytesLeft -= Got.Bytes ? Got.Bytes : *Source.BytesLeft;
  if (Got.Closed || Source.BytesLeft == size_t(0))
    Source.File.close();
}

void StreamPump::readKeyboard(Port &Keyboard) {
  termios Modes;
  if (::tcgetattr(Keyboard.File.fd(), &Modes) != 0)
    return Keyboard.File.close();
  // This thread blocks SIGTTIN, so in the background the read just fails.
  MutableArrayRef<char> Space = Keyboard.space();
  std::optional<Transfer> Got =
      expectedToOptional(Keyboard.File.read(Space.drop_back()));
  if (!Got)
    Keyboard.RestUntil = BackgroundRest;
  if (!Got || (!Got->Bytes && !Got->Closed))
    return;
  // Only Ctrl-D ends a read short of a newline. Type it again over there.
  size_t Size = Got->Bytes;
  if (!Size || Space[Size - 1] != '\n')
    Space[Size++] = CEOF;
  Keyboard.Staged = {Space.data(), Size};
}

void StreamPump::sendStaged(StreamID S) {
  Port &Source = Ports[S];
  if (Mux.isRefused(S)) {
    Source.File.close();
    Source.Staged = {};
  }
  if (size_t Size = std::min(Source.Staged.size(), Mux.room(S))) {
    Mux.send(S, Source.Staged.take_front(Size));
    Source.Staged = Source.Staged.drop_front(Size);
  }
  if (!Source.File && Source.Staged.empty())
    Mux.end(S);
}

void StreamPump::closeSink(StreamID S) {
  Ports[S].File.close();
  Mux.refuse(S);
}

void StreamPump::deliver(StreamID S) {
  Port &Sink = Ports[S];
  if (!Sink.File) {
    if (size_t Size = Mux.received(S).size())
      Mux.consume(S, Size);
    return;
  }
  while (!Mux.received(S).empty()) {
    Expected<Transfer> Sent = Sink.File.write(Mux.received(S));
    if (!Sent)
      Sink.Failure = errorToErrorCode(Sent.takeError());
    if (Sink.Failure || Sent->Closed)
      return closeSink(S);
    if (!Sent->Bytes)
      return;
    Mux.consume(S, Sent->Bytes);
    LastDelivery = Deadline::Clock::now();
  }
  if (Mux.hasEnded(S))
    Sink.File.close();
}

//===----------------------------------------------------------------------===//
// The wire
//===----------------------------------------------------------------------===//

void StreamPump::readPeer() {
  PeerHasMore = true;
  for (unsigned Reads = 0; Reads != MaxReadsInARow && !Failure; ++Reads) {
    Expected<Transfer> Got = Peer->read(Scratch);
    if (!Got)
      Failure = {PumpFailure::Cut, toString(Got.takeError())};
    else if (Got->Closed)
      Failure = {PumpFailure::Cut, "it was closed at the other end"};
    else if (!Got->Bytes)
      return void(PeerHasMore = false);
    else if (Error Err = Mux.receive({Scratch.data(), Got->Bytes}))
      Failure = {PumpFailure::Garbled, toString(std::move(Err))};
    if (HeartbeatTimeout)
      SilentAt = *HeartbeatTimeout;
  }
}

void StreamPump::writePeer() {
  ByteQueue &Outgoing = Mux.outgoing();
  while (PeerReads && !Outgoing.empty()) {
    // A peer that has stopped reading may have last words on the way, so it is
    // left to readPeer() to find the end.
    Transfer Sent = expectedToOptional(Peer->write(Outgoing.bytes()))
                        .value_or(Transfer::closed());
    PeerReads = !Sent.Closed;
    if (PeerReads && !Sent.Bytes)
      return;
    Outgoing.drop(Sent.Bytes);
  }
  Outgoing.clear();
}

void StreamPump::startHeartbeats(Duration Timeout) {
  HeartbeatTimeout = Timeout;
  SilentAt = Timeout;
  NextHeartbeat = heartbeatInterval();
}

void StreamPump::announceSuspension() {
  Mux.postSuspending();
  NextHeartbeat = SuspensionTime;
}

void StreamPump::checkForSilence() {
  if (!HeartbeatTimeout || Failure)
    return;
  // Whatever froze this process may have frozen the peer, or the path to it.
  if (Mux.isPeerSuspended() || OversleptAt.hasPassed())
    SilentAt = *HeartbeatTimeout;
  if (SilentAt.hasPassed())
    Failure = {PumpFailure::Silent,
               "nothing came for the heartbeat timeout of " +
                   formatDuration(*HeartbeatTimeout)};
  OversleptAt = 3 * heartbeatInterval();
}

//===----------------------------------------------------------------------===//
// The loop
//===----------------------------------------------------------------------===//

void StreamPump::flush() {
  for (auto &[S, Each] : Ports)
    if (Each.IsAttached)
      isSource(S) ? sendStaged(S) : deliver(S);
  if (!Peer)
    return;
  if (HeartbeatTimeout && NextHeartbeat.hasPassed()) {
    // A peer that isn't reading needs no pile of them.
    if (Mux.outgoing().size() < MaxBacklogBytes)
      Mux.postHeartbeat();
    NextHeartbeat = heartbeatInterval();
  }
  writePeer();
}

void StreamPump::wait(ArrayRef<pollfd> Others, Deadline Until) {
  // One entry for each stream, and then the wire's two.
  SmallVector<pollfd, 12> Watched;
  for (const auto &[S, P] : Ports) {
    if (!isSource(S)) {
      // Even with nothing to write, poll() tells when the reader has left.
      Watched.push_back({P.File.fd(), short(isDelivering(S) ? POLLOUT : 0), 0});
      continue;
    }
    bool IsResting = !P.RestUntil.hasPassed();
    Watched.push_back(
        {wantsInput(S) && !IsResting ? P.File.fd() : -1, POLLIN, 0});
    if (IsResting)
      Until = std::min(Until, P.RestUntil);
    if (wantsInput(S) && P.BytesLeft)
      Until = Deadline::immediate();
  }
  bool Listens = Peer && !Failure;
  Watched.push_back({Listens ? Peer->readFD() : -1, POLLIN, 0});
  Watched.push_back(
      {Peer && !Mux.outgoing().empty() ? Peer->writeFD() : -1, POLLOUT, 0});
  append_range(Watched, Others);
  if (Listens && HeartbeatTimeout)
    Until = std::min({Until, NextHeartbeat, SilentAt});
  if (Listens && PeerHasMore)
    Until = Deadline::immediate();
  pollUntil(Watched, Until);

  for (auto [S, Polled] : zip(make_first_range(Ports), Watched)) {
    if (isSource(S) && wantsInput(S) && (Polled.revents || Ports[S].BytesLeft))
      readSource(S);
    else if (!isSource(S) && (Polled.revents & ~POLLOUT))
      closeSink(S);
  }
  if (Watched[Ports.size()].revents || (Listens && PeerHasMore))
    readPeer();
  if (Listens)
    checkForSilence();
}

} // namespace outboard::relay
