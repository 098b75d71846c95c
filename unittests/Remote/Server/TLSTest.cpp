//===- TLSTest.cpp - The encrypted wire, when its socket is full ----------===//

#include "Remote/Server/TLS.h"
#include "Matchers.h"

#include <random>
#include <sys/socket.h>

using namespace llvm;
using namespace outboard;
using namespace outboard::relay;
using namespace outboard::test;

namespace {

TEST(TLS, WhatIsWrittenIsOnItsWayAndWhatIsRefusedComesOnce) {
  auto [Near, Far] = Must(SocketPair::create(SOCK_STREAM));
  auto Wrap = [](Side Own, Descriptor Socket) {
    return Must(Must(TLSContext::create(Own, {}))->wrap(std::move(Socket)));
  };
  auto Writer = Wrap(Side::Controller, std::move(Near));
  auto Reader = Wrap(Side::Relay, std::move(Far));
  for (short WriterAwaits = 1, ReaderAwaits = 1; WriterAwaits | ReaderAwaits;) {
    WriterAwaits = WriterAwaits ? Must(Writer->handshake()) : 0;
    ReaderAwaits = ReaderAwaits ? Must(Reader->handshake()) : 0;
  }

  std::string Sent(3 << 20, 0), Received;
  std::generate(Sent.begin(), Sent.end(), std::mt19937(std::random_device()()));
  unsigned Refusals = 0;
  for (size_t Written = 0; Written != Sent.size();) {
    Transfer Put = Must(Writer->write(StringRef(Sent).drop_front(Written)));
    ASSERT_FALSE(Put.Closed);
    Written += Put.Bytes;
    if (Put.Bytes && Written != Sent.size())
      continue;
    Refusals += !Put.Bytes;
    char Buffer[5000];
    while (size_t Size = Must(Reader->read(Buffer)).Bytes)
      Received.append(Buffer, Size);
    ASSERT_GE(Received.size(), Written);
  }
  EXPECT_GT(Refusals, 0U);
  EXPECT_TRUE(Received == Sent);

  Writer.reset();
  char Byte = 0;
  EXPECT_TRUE(Must(Reader->read(Byte)).Closed);
}

} // namespace
