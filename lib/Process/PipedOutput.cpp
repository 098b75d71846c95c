//===- PipedOutput.cpp - A local executor's captured output ---------------===//

#include "Process/PipedOutput.h"
#include "Support/Error.h"

#include <climits>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

using namespace llvm;

namespace outboard {

Expected<std::unique_ptr<PipedOutput>>
PipedOutput::redirect(LaunchOptions &Options) {
  if (!Options.OnStdout && !Options.OnStderr)
    return nullptr;
  Expected<EventFD> Woken = EventFD::create();
  if (!Woken)
    return Woken.takeError();
  std::unique_ptr<PipedOutput> New(new PipedOutput(std::move(*Woken)));
  if (Error Err = Descriptor::adopt(::epoll_create1(EPOLL_CLOEXEC),
                                    "cannot watch the executor's output")
                      .moveInto(New->Readable))
    return Err;
  for (bool IsStderr : {false, true}) {
    if (!(IsStderr ? Options.OnStderr : Options.OnStdout))
      continue;
    Pipe &Ends = New->Streams[IsStderr];
    if (Error Err = Pipe::create().moveInto(Ends))
      return Err;
    Ends.Read.setNonBlocking();
    epoll_event Wanted{EPOLLIN, {}};
    if (::epoll_ctl(New->Readable.get(), EPOLL_CTL_ADD, Ends.Read.get(),
                    &Wanted))
      return systemError("cannot watch the executor's output");
    (IsStderr ? Options.StderrFD : Options.StdoutFD) = Ends.Write.get();
  }
  return New;
}

void PipedOutput::closeWriteEnds() {
  for (Pipe &Ends : Streams)
    Ends.Write.reset();
}

/// Closes the stream at its end.
std::string PipedOutput::readSome(CapturedStream &Stream) {
  char Buffer[16 * 1024];
  size_t Wanted =
      std::min<size_t>(sizeof(Buffer), Stream.BytesLeft.value_or(INT_MAX));
  ssize_t Size = Stream.Read ? ::read(Stream.Read.get(), Buffer, Wanted) : 0;
  if (Size == 0 || (Size < 0 && Stream.BytesLeft))
    Stream.Read.reset();
  if (Size <= 0)
    return {};
  if (Stream.BytesLeft)
    *Stream.BytesLeft -= Size;
  Stream.BytesToMark -= std::min<int>(Size, Stream.BytesToMark);
  return {Buffer, size_t(Size)};
}

void PipedOutput::mark(uint64_t Number) {
  WantedMark = Number;
  Woken.set();
}

bool PipedOutput::isIdle() const {
  // In this order, since bytes go from the pipes to the reader.
  epoll_event Ready;
  return ::epoll_wait(Readable.get(), &Ready, 1, 0) == 0 && !IsBusy;
}

void PipedOutput::finish() {
  IsFinished = true;
  Woken.set();
}

void PipedOutput::takeRequests() {
  // What the pipes hold after the executor's death is all that it wrote. The
  // event then stays set, so that nothing waits.
  if (IsFinished) {
    for (CapturedStream &Stream : Streams)
      if (!Stream.BytesLeft)
        ::ioctl(Stream.Read.get(), FIONREAD, &Stream.BytesLeft.emplace());
    return;
  }
  // One at a time, or a stream of marks could keep the first from being
  // reached.
  if (NextMark)
    return;
  Woken.clear();
  if (IsFinished)
    Woken.set();
  NextMark = WantedMark.exchange(0);
  for (CapturedStream &Stream : Streams)
    ::ioctl(Stream.Read.get(), FIONREAD, &Stream.BytesToMark);
}

std::optional<OutputSource::Chunk> PipedOutput::read() {
  while (Streams[0].Read || Streams[1].Read) {
    if (NextMark && !Streams[0].BytesToMark && !Streams[1].BytesToMark)
      return Chunk{false, {}, std::exchange(NextMark, 0)};
    pollfd Watched[] = {{Woken.fd(), POLLIN, 0},
                        {Streams[0].Read.get(), POLLIN, 0},
                        {Streams[1].Read.get(), POLLIN, 0}};
    IsBusy = false;
    pollUntil(Watched, Deadline::never());
    IsBusy = true;
    if (Watched[0].revents)
      takeRequests();

    for (bool IsStderr : {StderrIsNext, !StderrIsNext}) {
      if (std::string Bytes = readSome(Streams[IsStderr]); !Bytes.empty()) {
        StderrIsNext = !IsStderr;
        return Chunk{IsStderr, std::move(Bytes)};
      }
    }
  }
  return std::nullopt;
}

} // namespace outboard
