//===- Filter.cpp - The seccomp filter, and its calls ---------------------===//

#include "Sandbox/Filter.h"
#include "Support/Error.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

using namespace llvm;

namespace outboard::sandbox {

#include "Allowlist.inc"

Expected<Descriptor> installFilter(const SandboxPolicy &Policy) {
  const ArrayRef<sock_filter> Filters[2][2] = {{Filter00, Filter01},
                                               {Filter10, Filter11}};
  ArrayRef<sock_filter> Steps =
      Filters[Policy.AllowNetwork][Policy.AllowProcesses];
  sock_fprog Program{uint16_t(Steps.size()),
                     const_cast<sock_filter *>(Steps.data())};
  return Descriptor::adopt(
      ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                SECCOMP_FILTER_FLAG_NEW_LISTENER, &Program),
      "it needs a seccomp filter with a listener, which is refused here");
}

bool isSyscallName(StringRef Name) {
  return !Name.empty() && is_contained(SyscallNames, Name);
}

std::optional<Syscall> Syscall::receive(const Descriptor &Listener) {
  seccomp_notif Raw{};
  if (::ioctl(Listener.get(), SECCOMP_IOCTL_NOTIF_RECV, &Raw) != 0)
    return std::nullopt;
  Syscall Call;
  Call.Listener = Listener.get();
  Call.ID = Raw.id;
  Call.Thread = pid_t(Raw.pid);
  copy(Raw.data.args, Call.Arguments.begin());
  // x32 has x86-64's mark, and this bit in its numbers.
  constexpr int X32Bit = 1 << 30;
  if (int Number = Raw.data.nr; Raw.data.arch != OwnABI || Number >= X32Bit)
    Call.Name = std::to_string(Number & ~X32Bit) + " of another ABI";
  else if (size_t(Number) < std::size(SyscallNames))
    Call.Name = SyscallNames[Number];
  return Call;
}

size_t Syscall::read(uint64_t Address, void *To, size_t Size) const {
  iovec Here{To, Size}, There{reinterpret_cast<void *>(Address), Size};
  ssize_t Count = ::process_vm_readv(Thread, &Here, 1, &There, 1, 0);
  // If the caller has died, its number may have been another's.
  bool IsStillWaiting =
      ::ioctl(Listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &ID) == 0;
  return Count > 0 && IsStillWaiting ? Count : 0;
}

bool Syscall::respond(int64_t Value, int Errno, uint32_t Flags) const {
  seccomp_notif_resp Response{ID, Value, -Errno, Flags};
  return ::ioctl(Listener, SECCOMP_IOCTL_NOTIF_SEND, &Response) == 0;
}

bool Syscall::allow() const {
  return respond(0, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE);
}

void Syscall::finish(int Errno) const { respond(0, Errno, 0); }

void Syscall::give(const Descriptor &File, bool ClosesOnExec) const {
  seccomp_notif_addfd Request{.id = ID,
                              .srcfd = uint32_t(File.get()),
                              .newfd_flags = ClosesOnExec ? O_CLOEXEC : 0U};
  int Number = ::ioctl(Listener, SECCOMP_IOCTL_NOTIF_ADDFD, &Request);
  respond(Number, Number < 0 ? errno : 0, 0);
}

} // namespace outboard::sandbox
