//===- DirectMemory.cpp - One copy, straight between two processes --------===//

#include "Controller/DirectMemory.h"
#include "Protocol/Payloads.h"
#include "Protocol/Services.h"
#include "Support/Thread.h"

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

/// The kernel pins each page as it goes, which halves its speed. Two threads
/// make up for that.
template <typename SystemCall>
static bool transferInHalves(SystemCall Copy, int Pid, const void *Here,
                             ExecutorAddr There, size_t Size) {
  constexpr size_t WorthAThread = 2 << 20;
  size_t Half = Size / 2;
  bool SecondWorked = false;
  auto CopySecond = [&] {
    SecondWorked = transfer(Copy, Pid, static_cast<const char *>(Here) + Half,
                            There + Half, Size - Half);
  };
  Thread Helper;
  if (Size < WorthAThread || usableCPUs() < 2 ||
      errorToBool(Thread::start("outboard-copy", CopySecond).moveInto(Helper)))
    return transfer(Copy, Pid, Here, There, Size);
  bool FirstWorked = transfer(Copy, Pid, Here, There, Half);
  Helper.join();
  return FirstWorked && SecondWorked;
}

DirectMemory::DirectMemory(const SetupInfo &Setup)
    : Pid(Setup.number(service::PidKey).value_or(0)),
      Token(Setup.number(service::TokenKey).value_or(0)),
      TokenAddress(Setup.Symbols.lookup(service::Token)) {}

/// In another pid namespace, or after a death, the pid is some other process's.
bool DirectMemory::isTheExecutor() const {
  uint64_t Found = 0;
  return Token &&
         transfer(::process_vm_readv, Pid, &Found, TokenAddress,
                  sizeof(Found)) &&
         Found == Token;
}

bool DirectMemory::write(ExecutorAddr To, ArrayRef<char> Bytes) const {
  return isTheExecutor() && transferInHalves(::process_vm_writev, Pid,
                                             Bytes.data(), To, Bytes.size());
}

bool DirectMemory::read(ExecutorAddr From,
                        MutableArrayRef<uint8_t> Bytes) const {
  return isTheExecutor() && transferInHalves(::process_vm_readv, Pid,
                                             Bytes.data(), From, Bytes.size());
}

} // namespace outboard
