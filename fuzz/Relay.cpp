//===- Relay.cpp - The relay protocol, as either side receives it ---------===//

#include "Remote/Relay/Multiplexer.h"

#include <fuzzer/FuzzedDataProvider.h>

using namespace llvm;
using namespace outboard;
using namespace outboard::relay;

/// All that side \p Own makes of \p Bytes when they come \p Step at a time.
static std::string digest(Side Own, StringRef Bytes, size_t Step) {
  Multiplexer Mux(Own);
  cantFail(Mux.acceptCompression());
  // So that some credit is in order.
  for (Stream S : AllStreams)
    if (senderOf(S) == Own)
      Mux.send(S, std::string(1000, 'x'));

  bool HasFailed = false;
  for (; !Bytes.empty() && !HasFailed; Bytes = Bytes.substr(Step))
    HasFailed = errorToBool(Mux.receive(Bytes.take_front(Step)));

  std::string Digest(1, HasFailed);
  while (std::optional<Message> Letter = Mux.takeMessage())
    Digest +=
        std::visit([](const auto &Body) { return Body.encode(); }, *Letter);
  for (Stream S : AllStreams) {
    StringRef Received = Mux.received(S);
    if (Received.size() > (senderOf(S) == Own ? 0 : windowOf(S)))
      __builtin_trap();
    Digest += std::to_string(Received.size()) + Received.take_back(4096).str();
    Digest += {Mux.hasEnded(S), Mux.isRefused(S)};
    if (senderOf(S) != Own)
      Mux.consume(S, Received.size());
  }
  return Digest;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *Data, size_t Size) {
  FuzzedDataProvider Input(Data, Size);
  size_t Step = Input.ConsumeIntegralInRange<size_t>(1, 255);
  Side Own = Input.ConsumeBool() ? Side::Relay : Side::Controller;
  // Mostly skip the way in, to spend the time on what lies behind it.
  std::string Bytes;
  if (Input.ConsumeIntegral<uint8_t>() % 8) {
    Multiplexer Peer(peerOf(Own));
    if (Own == Side::Relay && Input.ConsumeBool())
      Peer.post(StartRequest());
    Bytes = Peer.outgoing().bytes();
  }
  Bytes += Input.ConsumeRemainingBytesAsString();
  if (digest(Own, Bytes, Step) != digest(Own, Bytes, Bytes.size()))
    __builtin_trap();
  return 0;
}
