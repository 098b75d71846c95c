//===- Messages.cpp - Between the REPL and its compilers ------------------===//

#include "Messages.h"
#include "Support/SPS.h"
#include "System/Packets.h"

#include "llvm/Support/MemoryBuffer.h"

#include <sys/mman.h>

using namespace llvm;

namespace outboard {

using SPSFields = sps::SPSSequence<sps::SPSString>;

bool Message::send(const Descriptor &To) {
  // An object is too large for a packet, so the fields go in a file.
  Packet Envelope{std::string(1, What)};
  Envelope.Files.emplace_back(::memfd_create("outboard-repl", MFD_CLOEXEC));
  if (Socket)
    Envelope.Files.push_back(std::move(Socket));
  return !errorToBool(writeAll(Envelope.Files.front().get(),
                               encodeSPS<SPSFields>(Fields), "")) &&
         Envelope.send(To, Packet::Wait);
}

std::optional<Message> Message::receive(const Descriptor &From) {
  std::optional<Packet> Envelope;
  for (pollfd Ready{From.get(), POLLIN, 0};
       !(Envelope = Packet::receive(From));)
    pollUntil(Ready, Deadline::never());
  if (Envelope->Files.empty())
    return std::nullopt;

  Message Next{Kind(Envelope->Bytes.front())};
  auto Bytes = MemoryBuffer::getOpenFile(Envelope->Files.front().get(), "",
                                         /*FileSize=*/-1);
  if (!Bytes ||
      !decodeSPS<SPSFields>(asBytes((*Bytes)->getBuffer()), Next.Fields))
    return std::nullopt;
  if (Envelope->Files.size() > 1)
    Next.Socket = std::move(Envelope->Files.back());
  return Next;
}

} // namespace outboard
