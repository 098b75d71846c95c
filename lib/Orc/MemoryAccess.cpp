//===- MemoryAccess.cpp - Reading and writing the executor's memory -------===//
///
/// \file
/// The kernel copies a large buffer directly where it may. Otherwise the buffer
/// goes as a batch of small calls: each piece stays in the cache on its way
/// through, the two processes copy at the same time, and neither has to fault
/// in memory for a second copy of the whole.
///
//===----------------------------------------------------------------------===//

#include "Orc/MemoryAccess.h"
#include "Controller/Session.h"
#include "Orc/StubPointers.h"
#include "Protocol/Services.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

static constexpr uint64_t PieceBytes = 64 * 1024;

namespace {
/// Part of one buffer.
struct Slice {
  size_t Buffer;
  uint64_t Offset, Size;
};

/// The calls that one request became. It completes when the last reference
/// goes, with the first error that it was given.
struct Batch {
  ~Batch() { OnDone(First ? std::move(*First) : Error::success()); }

  void addBuffer(size_t Buffer, uint64_t Size);
  void note(Error Err) {
    if (Err && !HasFailed.exchange(true))
      First.emplace(std::move(Err));
    else
      consumeError(std::move(Err));
  }

  /// What each call carries.
  std::vector<SmallVector<Slice, 1>> Calls;
  uint64_t SpaceInLastCall = 0;
  /// Of a read, where each buffer goes.
  SmallVector<char *, 1> Destinations;
  unique_function<void(Error)> OnDone;
  std::atomic<bool> HasFailed{false};
  std::optional<Error> First;
};

class RemoteMemoryAccess final : public MemoryAccess {
public:
  RemoteMemoryAccess(Session &TheSession, StubPointers &Stubs)
      : TheSession(TheSession), Stubs(Stubs) {}

  void writeUInt8sAsync(ArrayRef<tpctypes::UInt8Write> Writes,
                        WriteResultFn Then) override {
    write<uint8_t>(service::UInt8s.Write, Writes, std::move(Then));
  }
  void writeUInt16sAsync(ArrayRef<tpctypes::UInt16Write> Writes,
                         WriteResultFn Then) override {
    write<uint16_t>(service::UInt16s.Write, Writes, std::move(Then));
  }
  void writeUInt32sAsync(ArrayRef<tpctypes::UInt32Write> Writes,
                         WriteResultFn Then) override {
    write<uint32_t>(service::UInt32s.Write, Writes, std::move(Then));
  }
  void writeUInt64sAsync(ArrayRef<tpctypes::UInt64Write> Writes,
                         WriteResultFn Then) override {
    writeWords<uint64_t>(service::UInt64s.Write, Writes, std::move(Then));
  }
  void writePointersAsync(ArrayRef<tpctypes::PointerWrite> Writes,
                          WriteResultFn Then) override {
    writeWords<sps::SPSExecutorAddr>(service::Pointers.Write, Writes,
                                     std::move(Then));
  }
  void writeBuffersAsync(ArrayRef<tpctypes::BufferWrite> Writes,
                         WriteResultFn Then) override;

  void readUInt8sAsync(ArrayRef<ExecutorAddr> From,
                       OnReadUIntsCompleteFn<uint8_t> Then) override {
    read<uint8_t>(service::UInt8s.Read, From, std::move(Then));
  }
  void readUInt16sAsync(ArrayRef<ExecutorAddr> From,
                        OnReadUIntsCompleteFn<uint16_t> Then) override {
    read<uint16_t>(service::UInt16s.Read, From, std::move(Then));
  }
  void readUInt32sAsync(ArrayRef<ExecutorAddr> From,
                        OnReadUIntsCompleteFn<uint32_t> Then) override {
    read<uint32_t>(service::UInt32s.Read, From, std::move(Then));
  }
  void readUInt64sAsync(ArrayRef<ExecutorAddr> From,
                        OnReadUIntsCompleteFn<uint64_t> Then) override {
    read<uint64_t>(service::UInt64s.Read, From, std::move(Then));
  }
  void readPointersAsync(ArrayRef<ExecutorAddr> From,
                         OnReadPointersCompleteFn Then) override {
    read<sps::SPSExecutorAddr>(service::Pointers.Read, From, std::move(Then));
  }
  void readStringsAsync(ArrayRef<ExecutorAddr> From,
                        OnReadStringsCompleteFn Then) override {
    read<sps::SPSString>(service::ReadStrings, From, std::move(Then));
  }
  void readBuffersAsync(ArrayRef<ExecutorAddrRange> From,
                        OnReadBuffersCompleteFn Then) override;

private:
  template <typename Tag, typename Write>
  void write(StringRef Name, ArrayRef<Write> Writes, WriteResultFn Then) {
    TheSession.ready()->callAsync<service::WriteSignature<Tag>>(
        Name, std::move(Then), Writes);
  }

  template <typename Tag, typename Write>
  void writeWords(StringRef Name, ArrayRef<Write> Writes, WriteResultFn Then) {
    if (Writes.empty() || TheSession.isInherited() ||
        !Stubs.holds(Writes.front().Addr, Writes.back().Addr))
      return write<Tag>(Name, Writes, std::move(Then));
    Resources::Key Key = TheSession.resources().newKey();
    TheSession.resources().addAsync<service::WriteSignature<Tag>>(
        {Key, "a stub's pointer"}, Name,
        [&Stubs = Stubs, Key, First = Writes.front().Addr,
         Count = Writes.size(), Then = std::move(Then)](Error Err) mutable {
          if (!Err)
            Stubs.written(First, Count, Key);
          Then(std::move(Err));
        },
        Writes);
  }

  template <typename Tag, typename T>
  void read(StringRef Name, ArrayRef<ExecutorAddr> From,
            unique_function<void(Expected<std::vector<T>>)> Then) {
    std::shared_ptr<ExecutorProcess> Process = TheSession.ready();
    auto CheckCount =
        [Process, Name, Count = From.size(),
         Then = std::move(Then)](Expected<std::vector<T>> Values) mutable {
          if (Values && Values->size() != Count)
            return Then(Process->rejectResult(Name));
          Then(std::move(Values));
        };
    Process->callAsync<service::ReadSignature<Tag>, std::vector<T>>(
        Name, std::move(CheckCount), From);
  }

  Session &TheSession;
  StubPointers &Stubs;
};
} // namespace

void Batch::addBuffer(size_t Buffer, uint64_t Size) {
  for (uint64_t Offset = 0; Offset != Size;) {
    if (SpaceInLastCall == 0) {
      Calls.emplace_back();
      SpaceInLastCall = PieceBytes;
    }
    uint64_t Part = std::min(Size - Offset, SpaceInLastCall);
    Calls.back().push_back({Buffer, Offset, Part});
    Offset += Part;
    SpaceInLastCall -= Part;
  }
}

static bool overlap(ArrayRef<tpctypes::BufferWrite> Writes) {
  SmallVector<ExecutorAddrRange> Ranges;
  for (const tpctypes::BufferWrite &Write : Writes)
    Ranges.emplace_back(Write.Addr, Write.Buffer.size());
  sort(Ranges);
  return std::adjacent_find(Ranges.begin(), Ranges.end(), [](auto L, auto R) {
           return L.End > R.Start;
         }) != Ranges.end();
}

/// A direct copy would overtake calls that are still on their way.
static bool mayCopyDirectly(ExecutorProcess &Process, uint64_t Size) {
  return Size >= PieceBytes && Process.channel().isQuiet();
}

/// They must not overlap.
static void writeInPieces(const std::shared_ptr<ExecutorProcess> &Held,
                          ArrayRef<tpctypes::BufferWrite> Writes,
                          unique_function<void(Error)> Then) {
  StringRef Name = service::Buffers.Write;
  ExecutorProcess &Process = *Held;
  Expected<ExecutorAddr> Function = Process.bootstrapSymbol(Name);
  if (!Function)
    return Then(Function.takeError());

  auto Work = std::make_shared<Batch>();
  Work->OnDone = std::move(Then);
  for (auto [Index, Write] : enumerate(Writes))
    if (!mayCopyDirectly(Process, Write.Buffer.size()) ||
        !Process.directMemory().write(Write.Addr, Write.Buffer))
      Work->addBuffer(Index, Write.Buffer.size());

  // The SPS form is laid out by hand, so that the bytes needn't be copied into
  // it.
  SmallVector<uint64_t> Numbers;
  SmallVector<ArrayRef<char>> Parts;
  auto ArgumentsOf = [&](size_t Call) -> Pieces {
    auto AddNumber = [&](uint64_t Number) {
      Parts.emplace_back(
          reinterpret_cast<const char *>(&Numbers.emplace_back(Number)),
          sizeof(Number));
    };
    Parts.clear();
    Numbers.clear();
    Numbers.reserve(1 + 2 * Work->Calls[Call].size());
    AddNumber(Work->Calls[Call].size());
    for (auto [Buffer, Offset, Size] : Work->Calls[Call]) {
      AddNumber(Writes[Buffer].Addr.getValue() + Offset);
      AddNumber(Size);
      Parts.push_back(Writes[Buffer].Buffer.slice(Offset, Size));
    }
    return Parts;
  };
  Process.channel().callBatch(
      Function->getValue(), Work->Calls.size(), ArgumentsOf,
      [Held, Name, Work](size_t, Channel::Reply Reply) {
        Work->note(Held->decode<void(), void>(Name, std::move(Reply)));
      });
}

void RemoteMemoryAccess::writeBuffersAsync(
    ArrayRef<tpctypes::BufferWrite> Writes, WriteResultFn Then) {
  // Calls may run in any order, and of two writes the later must win.
  if (overlap(Writes))
    return write<sps::SPSString>(service::Buffers.Write, Writes,
                                 std::move(Then));
  writeInPieces(TheSession.ready(), Writes, std::move(Then));
}

Error writeMemory(Session &TheSession, ExecutorAddr To, ArrayRef<char> Bytes) {
  return awaitResult<Error>([&](auto Then) {
    writeInPieces(TheSession.ready(), {{To, Bytes}}, std::move(Then));
  });
}

/// Makes the calls of \p Work, whose buffers are those of \p From.
static void readInPieces(const std::shared_ptr<ExecutorProcess> &Held,
                         ArrayRef<ExecutorAddrRange> From,
                         const std::shared_ptr<Batch> &Work) {
  StringRef Name = service::Buffers.Read;
  ExecutorProcess &Process = *Held;
  Expected<ExecutorAddr> Function = Process.bootstrapSymbol(Name);
  if (!Function)
    return Work->note(Function.takeError());

  WrapperBuffer Arguments;
  ArrayRef<char> Part;
  auto ArgumentsOf = [&](size_t Call) -> Pieces {
    SmallVector<ExecutorAddrRange> Ranges;
    for (auto [Buffer, Offset, Size] : Work->Calls[Call])
      Ranges.emplace_back(From[Buffer].Start + Offset, Size);
    Arguments = detail::encodeArguments<service::ReadBuffersSignature>(Ranges);
    return Part = bytesOf(Arguments);
  };
  auto Store = [Held, &Process, Name, Work](size_t Call, Channel::Reply Reply) {
    if (!Reply || Reply->getOutOfBandError())
      return Work->note(Process.decode<void(), void>(Name, std::move(Reply)));
    ArrayRef<Slice> Slices = Work->Calls[Call];
    SmallVector<StringRef> Views;
    if (!decodeSPS<sps::SPSSequence<sps::SPSString>>(bytesOf(*Reply), Views) ||
        !equal(Slices, Views,
               [](Slice S, StringRef View) { return S.Size == View.size(); }))
      return Work->note(Process.rejectResult(Name));
    for (auto [Where, View] : zip_equal(Slices, Views))
      std::memcpy(Work->Destinations[Where.Buffer] + Where.Offset, View.data(),
                  View.size());
  };
  Process.channel().callBatch(Function->getValue(), Work->Calls.size(),
                              ArgumentsOf, Store);
}

void RemoteMemoryAccess::readBuffersAsync(ArrayRef<ExecutorAddrRange> From,
                                          OnReadBuffersCompleteFn Then) {
  std::shared_ptr<ExecutorProcess> Process = TheSession.ready();
  auto Work = std::make_shared<Batch>();
  ReadBuffersResult Read(From.size());
  for (auto [Index, Range, Bytes] : enumerate(From, Read)) {
    if (!mayCopyDirectly(*Process, Range.size()) ||
        !Process->directMemory().read(Range, Bytes)) {
      Bytes.resize(Range.size());
      Work->addBuffer(Index, Range.size());
    }
    Work->Destinations.push_back(reinterpret_cast<char *>(Bytes.data()));
  }
  Work->OnDone = [Read = std::move(Read),
                  Then = std::move(Then)](Error Err) mutable {
    Err ? Then(std::move(Err)) : Then(std::move(Read));
  };
  readInPieces(Process, From, Work);
}

Error readMemory(Session &TheSession, ExecutorAddr From,
                 MutableArrayRef<char> Bytes) {
  std::shared_ptr<ExecutorProcess> Process = TheSession.ready();
  if (mayCopyDirectly(*Process, Bytes.size()) &&
      Process->directMemory().read(From, Bytes))
    return Error::success();
  return awaitResult<Error>([&](auto Then) {
    auto Work = std::make_shared<Batch>();
    Work->OnDone = std::move(Then);
    Work->Destinations = {Bytes.data()};
    Work->addBuffer(0, Bytes.size());
    readInPieces(Process, ExecutorAddrRange(From, Bytes.size()), Work);
  });
}

std::unique_ptr<MemoryAccess> makeMemoryAccess(Session &TheSession,
                                               StubPointers &Stubs) {
  return std::make_unique<RemoteMemoryAccess>(TheSession, Stubs);
}

} // namespace outboard
