//===- MemoryAccess.cpp - Reading and writing the executor's memory -------===//
///
/// \file
/// A large buffer goes as a train of small calls. Each piece stays in the cache
/// on its way through, the two processes copy at the same time, and neither has
/// to fault in memory for a second copy of the whole.
///
//===----------------------------------------------------------------------===//

#include "Controller/MemoryAccess.h"
#include "Controller/Session.h"
#include "Protocol/Services.h"
#include "Support/Time.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

static constexpr uint64_t PieceBytes = 64 * 1024;

namespace {
/// Completes when the last reference goes, with the first error that it was
/// given.
class Train {
public:
  explicit Train(unique_function<void(Error)> OnDone)
      : OnDone(std::move(OnDone)) {}
  ~Train() { OnDone(First ? std::move(*First) : Error::success()); }

  void note(Error Err) {
    if (!Err)
      return;
    if (HasFailed.exchange(true))
      return consumeError(std::move(Err));
    First.emplace(std::move(Err));
  }
  bool hasFailed() const { return HasFailed; }

private:
  unique_function<void(Error)> OnDone;
  std::atomic<bool> HasFailed{false};
  std::optional<Error> First;
};

class RemoteMemoryAccess final : public MemoryAccess {
public:
  explicit RemoteMemoryAccess(Session &Executor) : Executor(Executor) {}

  void writeUInt8sAsync(ArrayRef<tpctypes::UInt8Write> Writes,
                        WriteResultFn Then) override {
    write<uint8_t>(rt::MemoryWriteUInt8sWrapperName, Writes, std::move(Then));
  }
  void writeUInt16sAsync(ArrayRef<tpctypes::UInt16Write> Writes,
                         WriteResultFn Then) override {
    write<uint16_t>(rt::MemoryWriteUInt16sWrapperName, Writes, std::move(Then));
  }
  void writeUInt32sAsync(ArrayRef<tpctypes::UInt32Write> Writes,
                         WriteResultFn Then) override {
    write<uint32_t>(rt::MemoryWriteUInt32sWrapperName, Writes, std::move(Then));
  }
  void writeUInt64sAsync(ArrayRef<tpctypes::UInt64Write> Writes,
                         WriteResultFn Then) override {
    write<uint64_t>(rt::MemoryWriteUInt64sWrapperName, Writes, std::move(Then));
  }
  void writePointersAsync(ArrayRef<tpctypes::PointerWrite> Writes,
                          WriteResultFn Then) override {
    write<sps::SPSExecutorAddr>(rt::MemoryWritePointersWrapperName, Writes,
                                std::move(Then));
  }
  void writeBuffersAsync(ArrayRef<tpctypes::BufferWrite> Writes,
                         WriteResultFn Then) override;

  void readUInt8sAsync(ArrayRef<ExecutorAddr> From,
                       OnReadUIntsCompleteFn<uint8_t> Then) override {
    read<uint8_t>(rt::MemoryReadUInt8sWrapperName, From, std::move(Then));
  }
  void readUInt16sAsync(ArrayRef<ExecutorAddr> From,
                        OnReadUIntsCompleteFn<uint16_t> Then) override {
    read<uint16_t>(rt::MemoryReadUInt16sWrapperName, From, std::move(Then));
  }
  void readUInt32sAsync(ArrayRef<ExecutorAddr> From,
                        OnReadUIntsCompleteFn<uint32_t> Then) override {
    read<uint32_t>(rt::MemoryReadUInt32sWrapperName, From, std::move(Then));
  }
  void readUInt64sAsync(ArrayRef<ExecutorAddr> From,
                        OnReadUIntsCompleteFn<uint64_t> Then) override {
    read<uint64_t>(rt::MemoryReadUInt64sWrapperName, From, std::move(Then));
  }
  void readPointersAsync(ArrayRef<ExecutorAddr> From,
                         OnReadPointersCompleteFn Then) override {
    read<sps::SPSExecutorAddr>(rt::MemoryReadPointersWrapperName, From,
                               std::move(Then));
  }
  void readStringsAsync(ArrayRef<ExecutorAddr> From,
                        OnReadStringsCompleteFn Then) override {
    read<sps::SPSString>(rt::MemoryReadStringsWrapperName, From,
                         std::move(Then));
  }
  void readBuffersAsync(ArrayRef<ExecutorAddrRange> From,
                        OnReadBuffersCompleteFn Then) override;

private:
  template <typename Tag, typename Write>
  void write(StringRef Name, ArrayRef<Write> Writes, WriteResultFn Then) {
    Executor.callAsync<service::WriteSignature<Tag>>(Name, std::move(Then),
                                                     Writes);
  }

  template <typename Tag, typename T>
  void read(StringRef Name, ArrayRef<ExecutorAddr> From,
            unique_function<void(Expected<std::vector<T>>)> Then) {
    auto CheckCount = [this, Name, Count = From.size(), Then = std::move(Then)](
                          Expected<std::vector<T>> Values) mutable {
      if (Values && Values->size() != Count)
        return Then(Executor.rejectResult(Name));
      Then(std::move(Values));
    };
    Executor.callAsync<service::ReadSignature<Tag>, std::vector<T>>(
        Name, std::move(CheckCount), From);
  }

  Session &Executor;
};
} // namespace

void RemoteMemoryAccess::writeBuffersAsync(
    ArrayRef<tpctypes::BufferWrite> Writes, WriteResultFn Then) {
  write<sps::SPSString>(rt::MemoryWriteBuffersWrapperName, Writes,
                        std::move(Then));
}

void RemoteMemoryAccess::readBuffersAsync(ArrayRef<ExecutorAddrRange> From,
                                          OnReadBuffersCompleteFn Then) {
  Executor.callAsync<sps::SPSSequence<sps::SPSSequence<uint8_t>>(
                         service::SPSRanges),
                     ReadBuffersResult>(rt::MemoryReadBuffersWrapperName,
                                        std::move(Then), From);
}

std::unique_ptr<MemoryAccess> makeMemoryAccess(Session &Executor) {
  return std::make_unique<RemoteMemoryAccess>(Executor);
}

} // namespace outboard
