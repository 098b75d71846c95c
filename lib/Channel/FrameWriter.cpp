//===- FrameWriter.cpp - Writing frames without waiting for the peer ------===//

#include "Channel/FrameWriter.h"
#include "Support/Copy.h"
#include "System/Time.h"

using namespace llvm;

namespace outboard {

/// Frames up to this size go to the transport in one piece.
static constexpr size_t GatherBytes = 1024;
/// Smaller entries of the backlog are joined.
static constexpr size_t JoinBytes = 64 * 1024;

/// How long a sender writes for itself: about what copying the bytes aside and
/// waking a thread would cost.
static Duration inlineWaitFor(size_t Bytes) { return 500us + Bytes * 1ns; }

FrameWriter::~FrameWriter() {
  if (Breakage)
    consumeError(std::move(*Breakage));
}

void FrameWriter::join() {
  {
    std::lock_guard Lock(Mutex);
    IsSealed = true;
  }
  BacklogChanged.notify_all();
  Writer.join();
}

void FrameWriter::pause() {
  std::unique_lock Lock(Mutex);
  MayStartThread = false;
  Thread Leaving = std::move(Writer);
  BacklogChanged.notify_all();
  Lock.unlock();
}

bool FrameWriter::send(const FrameHeader &Header, Pieces Payload) {
  {
    std::lock_guard Lock(Mutex);
    if (IsSealed)
      return true;
    if (Header.Op == Opcode::CallWrapper && QueuedBytes &&
        QueuedBytes + Header.Size > MaxQueuedBytes)
      return false;
    IsSealed = Header.Op == Opcode::Hangup;

    char Gathered[GatherBytes];
    copyWords(Gathered, &Header, sizeof(Header));
    char *End = Gathered + sizeof(Header);
    while (!Payload.empty() &&
           Payload.front().size() <= size_t(std::end(Gathered) - End)) {
      ArrayRef<char> Piece = Payload.consume_front();
      copyWords(End, Piece.data(), Piece.size());
      End += Piece.size();
    }
    put(ArrayRef(Gathered, End));
    for (ArrayRef<char> Piece : Payload)
      put(Piece);
    if (Header.Op == Opcode::Result && !Backlog.empty()) {
      ResultTally &Last = Backlog.back().Results;
      Last = {Last.Count + 1, Last.Bytes + Header.Size};
      ++UnreadResults;
      UnreadResultBytes += Header.Size;
    }
  }
  reportBreak();
  return true;
}

ArrayRef<char> FrameWriter::write(ArrayRef<char> Bytes, Deadline Until) {
  while (!Bytes.empty() && !IsBroken) {
    Expected<Transfer> Sent = To->write(Bytes, Until);
    if (!Sent || Sent->Closed) {
      Breakage.emplace(Sent.takeError());
      IsBroken = true;
      break;
    }
    if (Sent->Bytes == 0)
      return Bytes;
    Bytes = Bytes.drop_front(Sent->Bytes);
  }
  return {};
}

void FrameWriter::put(ArrayRef<char> Bytes) {
  if (QueuedBytes == 0) {
    // Most frames fit at once, and then the clock is never read.
    Bytes = write(Bytes, Deadline::immediate());
    if (!Bytes.empty())
      Bytes = write(Bytes, inlineWaitFor(Bytes.size()));
    if (!Bytes.empty() && !startWriter())
      Bytes = write(Bytes, Deadline::never());
  }
  if (Bytes.empty())
    return;
  if (Backlog.empty() || Backlog.back().Bytes.size() + Bytes.size() > JoinBytes)
    Backlog.emplace_back();
  Backlog.back().Bytes.append(Bytes.data(), Bytes.size());
  QueuedBytes += Bytes.size();
  BacklogChanged.notify_all();
}

bool FrameWriter::startWriter() {
  if (!Writer && MayStartThread)
    consumeError(Thread::start("outboard-writer", [this] {
                   runWriter();
                 }).moveInto(Writer));
  return bool(Writer);
}

void FrameWriter::runWriter() {
  std::unique_lock Lock(Mutex);
  for (;;) {
    BacklogChanged.wait(
        Lock, [&] { return !Backlog.empty() || IsSealed || !MayStartThread; });
    if (Backlog.empty())
      return;
    auto [Bytes, Results] = std::move(Backlog.front());
    Backlog.pop_front();
    Lock.unlock();
    std::ignore =
        write(ArrayRef(Bytes.data(), Bytes.size()), Deadline::never());
    reportBreak();
    Lock.lock();
    QueuedBytes -= Bytes.size();
    UnreadResults -= Results.Count;
    UnreadResultBytes -= Results.Bytes;
    BacklogChanged.notify_all();
  }
}

void FrameWriter::reportBreak() {
  if (IsBroken && !BreakIsReported.exchange(true))
    OnBreak(std::move(*Breakage));
}

bool FrameWriter::flush(Deadline Until) {
  std::unique_lock Lock(Mutex);
  return BacklogChanged.wait_until(
      Lock, Until.when(), [&] { return QueuedBytes == 0 || IsBroken; });
}

void FrameWriter::redirect(Transport &Next) {
  std::lock_guard Lock(Mutex);
  To = &Next;
}

} // namespace outboard
