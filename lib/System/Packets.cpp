//===- Packets.cpp - Messages that carry descriptors ----------------------===//

#include "System/Packets.h"

#include "llvm/Support/Errno.h"

#include <cstring>
#include <sys/socket.h>

using namespace llvm;

namespace outboard {

static constexpr size_t MaxFilesInPacket = 8;

bool Packet::send(const Descriptor &Socket, Patience How) const {
  assert(!Bytes.empty() && Files.size() <= MaxFilesInPacket);
  iovec Body{const_cast<char *>(Bytes.data()), Bytes.size()};
  msghdr Message{.msg_iov = &Body, .msg_iovlen = 1};
  alignas(
      cmsghdr) char Control[CMSG_SPACE(MaxFilesInPacket * sizeof(int))] = {};
  if (!Files.empty()) {
    Message.msg_control = Control;
    Message.msg_controllen = CMSG_SPACE(Files.size() * sizeof(int));
    cmsghdr *Rights = CMSG_FIRSTHDR(&Message);
    Rights->cmsg_len = CMSG_LEN(Files.size() * sizeof(int));
    Rights->cmsg_level = SOL_SOCKET;
    Rights->cmsg_type = SCM_RIGHTS;
    auto *Next = reinterpret_cast<int *>(CMSG_DATA(Rights));
    for (const Descriptor &File : Files)
      *Next++ = File.get();
  }
  return sys::RetryAfterSignal(-1, ::sendmsg, Socket.get(), &Message,
                               MSG_NOSIGNAL |
                                   (How == Wait ? 0 : MSG_DONTWAIT)) >= 0;
}

/// A peer that left a packet unread shows as one reset, before its own packets.
static ssize_t receivePastReset(const Descriptor &Socket, msghdr &Message,
                                int Flags) {
  ssize_t Size = 0;
  do
    Size = ::recvmsg(Socket.get(), &Message, Flags | MSG_DONTWAIT);
  while (Size < 0 && errno == ECONNRESET);
  return Size;
}

std::optional<Packet> Packet::receive(const Descriptor &Socket) {
  msghdr Message{};
  ssize_t Size = receivePastReset(Socket, Message, MSG_PEEK | MSG_TRUNC);
  if (Size <= 0)
    return Size < 0 && errno == EAGAIN ? std::nullopt : std::optional(Packet());

  Packet Next{std::string(Size, '\0')};
  iovec Body{Next.Bytes.data(), Next.Bytes.size()};
  alignas(cmsghdr) char Control[CMSG_SPACE(MaxFilesInPacket * sizeof(int))];
  Message = {nullptr, 0, &Body, 1, Control, sizeof(Control), 0};
  if (receivePastReset(Socket, Message, MSG_CMSG_CLOEXEC) != Size)
    return Packet();
  if (const cmsghdr *Rights = CMSG_FIRSTHDR(&Message))
    for (int FD : ArrayRef(reinterpret_cast<const int *>(CMSG_DATA(Rights)),
                           (Rights->cmsg_len - CMSG_LEN(0)) / sizeof(int))) {
      Next.Files.emplace_back(FD);
      if (FD < 3)
        Next.Files.back().moveUpTo(3);
    }
  return Next;
}

} // namespace outboard
