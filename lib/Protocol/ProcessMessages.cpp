//===- ProcessMessages.cpp - What passes to and from a keeper -------------===//

#include "Protocol/ProcessMessages.h"
#include "Support/SPS.h"

using namespace llvm;

namespace outboard {

using SPSMaybe = sps::SPSOptional<uint64_t>;
using SPSEventHead = sps::SPSTuple<uint8_t, int32_t, sps::SPSString, SPSMaybe,
                                   SPSMaybe, SPSMaybe, bool>;
using SPSStack =
    sps::SPSSequence<sps::SPSTuple<uint64_t, bool, uint64_t, sps::SPSString,
                                   uint64_t, sps::SPSString>>;
using Maybe = std::optional<uint64_t>;
using EventHead =
    std::tuple<uint8_t, int32_t, std::string, Maybe, Maybe, Maybe, bool>;
using WireStack = std::vector<
    std::tuple<uint64_t, bool, uint64_t, std::string, uint64_t, std::string>>;

std::string ProcessEvent::encode() const {
  WireStack Entries;
  for (const RawStackFrame &F : Stack)
    Entries.emplace_back(F.PC, F.IsReturnAddress, F.Repeats, F.Module,
                         F.LoadBias, F.BuildID);
  Maybe Nanoseconds = CPUTime ? Maybe(CPUTime->count()) : std::nullopt;
  return encodeSPS<SPSEventHead, SPSStack>(
             EventHead(What, Value, Text, Nanoseconds, MaxResidentBytes,
                       FaultAddress, IsStackOverflow),
             Entries) +
         (Member || !Syscall.empty() ? encodeSPS<uint64_t>(Member) : "") +
         (Syscall.empty() ? "" : encodeSPS<sps::SPSString>(Syscall));
}

std::optional<ProcessEvent> ProcessEvent::decode(ArrayRef<char> Bytes) {
  EventHead Head;
  WireStack Entries;
  MemberID Member = 0;
  std::string Syscall;
  auto Decode = [&]<typename... Added>(auto &...Later) {
    return decodeSPS<SPSEventHead, SPSStack, Added...>(Bytes, Head, Entries,
                                                       Later...);
  };
  if (!(Decode.operator()<uint64_t, sps::SPSString>(Member, Syscall) ||
        Decode.operator()<uint64_t>(Member) || Decode()) ||
      std::get<0>(Head) > Flushed || Entries.size() > CrashRecord::MaxFrames)
    return std::nullopt;

  ProcessEvent Event;
  uint8_t Number = 0;
  Maybe Nanoseconds;
  std::tie(Number, Event.Value, Event.Text, Nanoseconds, Event.MaxResidentBytes,
           Event.FaultAddress, Event.IsStackOverflow) = std::move(Head);
  Event.What = Kind(Number);
  Event.Member = Member;
  Event.Syscall = Syscall.substr(0, 64);
  if (Nanoseconds)
    Event.CPUTime = Duration(*Nanoseconds);
  for (auto &[PC, IsReturnAddress, Repeats, Module, LoadBias, BuildID] :
       Entries)
    Event.Stack.push_back({PC, IsReturnAddress, Repeats, std::move(Module),
                           LoadBias, std::move(BuildID)});
  return Event;
}

std::string ProcessCommand::encode() const {
  return encodeSPS<uint8_t, uint64_t>(uint8_t(What), Value) +
         (Member ? encodeSPS<uint64_t, uint8_t, uint64_t, bool>(
                       Member, Files, MemoryLimit, IsBranch)
                 : "");
}

std::optional<ProcessCommand> ProcessCommand::decode(ArrayRef<char> Bytes) {
  uint8_t Number = 0;
  uint64_t Value = 0;
  if (!decodeSPS<uint8_t, uint64_t>(Bytes, Number, Value) || Number > Share ||
      Value > uint64_t(Duration::max().count()))
    return std::nullopt;
  ProcessCommand Command{Kind(Number), Value};
  decodeSPS<uint64_t, uint8_t, uint64_t, bool>(
      Bytes.drop_front(sizeof(Number) + sizeof(Value)), Command.Member,
      Command.Files, Command.MemoryLimit, Command.IsBranch);
  return Command;
}

} // namespace outboard
