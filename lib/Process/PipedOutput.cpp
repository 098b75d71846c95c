//===- PipedOutput.cpp - A local executor's captured output ---------------===//

#include "Process/PipedOutput.h"

#include <climits>
#include <sys/ioctl.h>
#include <unistd.h>

using namespace llvm;

namespace outboard {

Expected<std::unique_ptr<PipedOutput>>
PipedOutput::redirect(LaunchOptions &Options) {
  if (!Options.OnStdout && !Options.OnStderr)
    return nullptr;
  Expected<EventFD> Finished = EventFD::create();
  if (!Finished)
    return Finished.takeError();
  std::unique_ptr<PipedOutput> New(new PipedOutput(std::move(*Finished)));
  for (bool IsStderr : {false, true}) {
    if (!(IsStderr ? Options.OnStderr : Options.OnStdout))
      continue;
    Pipe &Ends = New->Streams[IsStderr];
    if (Error Err = Pipe::create().moveInto(Ends))
      return Err;
    Ends.Read.setNonBlocking();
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
  return {Buffer, size_t(Size)};
}

std::optional<OutputSource::Chunk> PipedOutput::read() {
  while (Streams[0].Read || Streams[1].Read) {
    pollfd Watched[] = {{Finished.fd(), POLLIN, 0},
                        {Streams[0].Read.get(), POLLIN, 0},
                        {Streams[1].Read.get(), POLLIN, 0}};
    pollUntil(Watched, Deadline::never());
    // What the pipes hold after the executor's death is all that it wrote.
    for (CapturedStream &Stream : Streams)
      if (Watched[0].revents && !Stream.BytesLeft)
        ::ioctl(Stream.Read.get(), FIONREAD, &Stream.BytesLeft.emplace());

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
