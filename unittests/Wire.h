//===- Wire.h - Frames written by hand, and pairs of transports -*- C++ -*-===//

#ifndef OUTBOARD_UNITTESTS_WIRE_H
#define OUTBOARD_UNITTESTS_WIRE_H

#include "Matchers.h"
#include "Protocol/Frame.h"
#include "Transport/DescriptorTransport.h"
#include "Transport/RingTransport.h"

#include "llvm/ADT/StringExtras.h"

#include <sys/socket.h>

namespace outboard::test {

inline std::string words(std::initializer_list<uint64_t> Words) {
  return {reinterpret_cast<const char *>(Words.begin()), 8 * Words.size()};
}

inline std::string frame(Opcode Op, uint64_t Sequence, uint64_t Tag,
                         llvm::StringRef Payload = "") {
  return words({32 + Payload.size(), uint64_t(Op), Sequence, Tag}) +
         Payload.str();
}

struct TransportPair {
  std::unique_ptr<Transport> Controller, Executor;
};

inline const auto TransportNames = testing::Values("shm", "socket", "pipe");

inline TransportPair makeTransports(llvm::StringRef Name) {
  if (Name == "shm") {
    // Both ends use one mapping, so that a race detector can follow the bytes.
    Mapping Memory = Must(Mapping::create(sizeof(ring::Region),
                                          PROT_READ | PROT_WRITE, MAP_SHARED));
    auto &Shared = *reinterpret_cast<ring::Region *>(Memory.release());
    return {std::make_unique<RingTransport>(Shared, RingTransport::Controller),
            std::make_unique<RingTransport>(Shared, RingTransport::Executor)};
  }
  if (Name == "socket") {
    SocketPair Ends = Must(SocketPair::create(SOCK_STREAM));
    return {Must(DescriptorTransport::create(std::move(Ends.Near))),
            Must(DescriptorTransport::create(std::move(Ends.Far)))};
  }
  auto [Near, Far] = Must(PipePair::create());
  return {
      Must(
          DescriptorTransport::create(std::move(Near.In), std::move(Near.Out))),
      Must(DescriptorTransport::create(std::move(Far.In), std::move(Far.Out)))};
}

inline void writeAll(Transport &To, llvm::StringRef Bytes) {
  while (!Bytes.empty()) {
    Transfer Sent =
        Must(To.write({Bytes.data(), Bytes.size()}, Deadline::never()));
    if (Sent.Closed)
      return;
    Bytes = Bytes.drop_front(Sent.Bytes);
  }
}

/// Stops short only at the end of the stream.
inline std::string readUpTo(Transport &From, size_t Size) {
  std::string Bytes(Size, 0);
  size_t Filled = 0;
  for (Transfer Got; Filled != Size && !Got.Closed; Filled += Got.Bytes)
    Got = Must(
        From.read({Bytes.data() + Filled, Size - Filled}, Deadline::never()));
  return Bytes.substr(0, Filled);
}

/// Bytes in which a misplaced run would show.
inline std::string pattern(size_t Size) {
  std::string Bytes(Size, 0);
  for (size_t I = 0; I + 4 <= Size; I += 4) {
    auto Word = uint32_t(I * 2654435761U);
    std::memcpy(&Bytes[I], &Word, 4);
  }
  return Bytes;
}

} // namespace outboard::test

#endif // OUTBOARD_UNITTESTS_WIRE_H
