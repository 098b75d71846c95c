//===- DirectMemory.cpp - One copy, straight between two processes --------===//

#include "Controller/DirectMemory.h"
#include "Protocol/Payloads.h"
#include "Protocol/Services.h"
#include "System/Thread.h"

#include <atomic>
#include <sched.h>
#include <sys/uio.h>

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

template <typename SystemCall>
static bool transfer(SystemCall Copy, int Pid, const void *Here,
                     ExecutorAddr There, size_t Size) {
  iovec Local{const_cast<void *>(Here), Size},
      Remote{There.toPtr<void *>(), Size};
  return Copy(Pid, &Local, 1, &Remote, 1, 0) == ssize_t(Size);
}

/// The kernel pins each page as it goes, which halves its speed, so a second
/// thread shares the work. Meanwhile this one first calls \p Prepare with ever
/// larger sizes; only that much of \p Here may be touched.
template <typename SystemCall>
static bool transferWithHelp(SystemCall Copy, int Pid, const void *Here,
                             ExecutorAddr There, size_t Size,
                             function_ref<void(size_t)> Prepare) {
  constexpr size_t Step = 512 << 10;
  std::atomic<size_t> Prepared{0}, Claimed{0};
  std::atomic<bool> Worked{true};
  auto CopySteps = [&] {
    for (size_t Start; Worked && (Start = Claimed.fetch_add(Step)) < Size;) {
      while (Prepared <= Start)
        ::sched_yield();
      if (!transfer(Copy, Pid, static_cast<const char *>(Here) + Start,
                    There + Start, std::min(Step, Size - Start)))
        Worked = false;
    }
  };
  Thread Helper;
  if (Size >= 4 * Step && usableCPUs() > 1)
    consumeError(Thread::start("outboard-copy", CopySteps).moveInto(Helper));
  for (size_t End = 0; End != Size; Prepared = End)
    Prepare(End = std::min(End + Step, Size));
  CopySteps();
  Helper.join();
  return Worked;
}

DirectMemory::DirectMemory(const SetupInfo &Own, const SetupInfo &First)
    : Pid(Own.number(service::PidKey).value_or(0)),
      Token(Own.number(service::TokenKey).value_or(0)),
      TokenAddress(First.Symbols.lookup(service::Token)) {}

/// In another pid namespace, or after a death, the pid is some other process's.
bool DirectMemory::isTheExecutor() const {
  uint64_t Found = 0;
  return Token &&
         transfer(::process_vm_readv, Pid, &Found, TokenAddress,
                  sizeof(Found)) &&
         Found == Token;
}

bool DirectMemory::write(ExecutorAddr To, ArrayRef<char> Bytes) const {
  return isTheExecutor() &&
         transferWithHelp(::process_vm_writev, Pid, Bytes.data(), To,
                          Bytes.size(), [](size_t) {});
}

bool DirectMemory::read(ExecutorAddr From, MutableArrayRef<char> To) const {
  return isTheExecutor() && transferWithHelp(::process_vm_readv, Pid, To.data(),
                                             From, To.size(), [](size_t) {});
}

bool DirectMemory::read(ExecutorAddrRange From,
                        std::vector<uint8_t> &Bytes) const {
  // A vector can only grow by writing zeros, which takes half as long as the
  // copy.
  Bytes.reserve(From.size());
  return isTheExecutor() &&
         transferWithHelp(::process_vm_readv, Pid, Bytes.data(), From.Start,
                          From.size(),
                          [&](size_t Size) { Bytes.resize(Size); });
}

} // namespace outboard
