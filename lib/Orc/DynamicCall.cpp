//===- DynamicCall.cpp - Calling the executor with a signature ------------===//

#include "Orc/ExecutorAccess.h"
#include "Orc/LongDoubles.h"
#include "Protocol/Services.h"
#include "Protocol/Signatures.h"
#include "Support/Copy.h"
#include "Support/Error.h"
#include "Support/SPS.h"
#include "outboard/Call.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

using detail::DynamicCall;

/// Less than this is through the ring sooner than another page is touched.
static constexpr uint64_t MinStagedBytes = 16 << 10;

detail::Prototype::Prototype(CSignature Given) : Signature(std::move(Given)) {
  Problem = toString(encodeSignature(Signature).moveInto(Encoded));
  if (any_of(Signature.Parameters, isSpan))
    Problem = "only an exposed function takes a span; give this one a pointer "
              "and a count";
}

/// Why \p Given can't be a value of that type, or nothing.
static std::optional<std::string> findMisfit(const CArgument &Given,
                                             const CType &Type) {
  if (Given.bytes().size() != Type.size())
    return ("has " + Twine(Given.bytes().size()) +
            " bytes, but its type in the signature has " + Twine(Type.size()))
        .str();
  bool IsFloating = Type.kind() >= CType::Float && Type.kind() < CType::Pointer;
  if (Type.kind() < CType::Struct &&
      Given.isFloating().value_or(IsFloating) != IsFloating)
    return IsFloating
               ? "is an integer, but its type in the signature isn't"
               : "is floating-point, but its type in the signature isn't";
  return std::nullopt;
}

static Error checkArguments(const DynamicCall &Call) {
  if (!Call.Type.Problem.empty())
    return argumentError(Call.Type.Problem);
  if (!Call.Callee)
    return argumentError("cannot call a null address");
  const auto &[Result, Parameters] = Call.Type.Signature;
  if (Call.Arguments.size() != Parameters.size())
    return argumentError("the function takes " + Twine(Parameters.size()) +
                         " arguments, but was given " +
                         Twine(Call.Arguments.size()));
  if (Call.Result) {
    if (Call.Result->direction() != CArgument::Out)
      return argumentError("the place for the result must come from out()");
    if (std::optional<std::string> Why = findMisfit(*Call.Result, Result))
      return argumentError("the result " + *Why);
  }
  for (auto [Index, Given, Type] : enumerate(Call.Arguments, Parameters)) {
    std::optional<std::string> Why;
    if (Given.direction() == CArgument::ByValue)
      Why = findMisfit(Given, Type);
    else if (Type.kind() != CType::Pointer && Type.kind() != CType::String)
      Why = "is data to copy, but its parameter isn't a pointer";
    else if (Given.bytes().size() > MaxCopyBytes)
      Why = "is impossibly large";
    if (!Why && !Given.bytes().data() && !Given.bytes().empty())
      Why = "has a size, but its data is null";
    if (Why)
      return argumentError("argument " + Twine(Index + 1) + " " + *Why);
  }
  return Error::success();
}

static MutableArrayRef<char> writableBytes(const CArgument &Given) {
  return {const_cast<char *>(Given.bytes().data()), Given.bytes().size()};
}

namespace {
/// One call, from its payload to the last copy back.
class OutgoingCall {
public:
  /// The arguments must have been checked.
  OutgoingCall(Session &TheSession, const DynamicCall &Call);

  Pieces payload() const { return Parts; }
  /// Whether the executor has turned the segment down. If so, the payload now
  /// holds the copies itself, and is to be sent again.
  bool unstageIfRefused(Channel::Reply &Reply);
  Error complete(Channel::Reply Reply);

private:
  struct Copy {
    uint16_t Flags;
    /// If it is only In, this may be gone once the call has been sent.
    MutableArrayRef<char> Bytes;
    uint64_t Offset;
  };

  template <typename T> void append(const T &Value) {
    Head.resize_for_overwrite(Head.size() + sizeof(T));
    std::memcpy(Head.end() - sizeof(T), &Value, sizeof(T));
  }
  MutableArrayRef<char> appendSlot(ArrayRef<char> Bytes) {
    size_t Start = Head.size();
    for (size_t At = 0; At < Bytes.size(); At += sizeof(uint64_t))
      append(uint64_t(0));
    copyWords(Head.data() + Start, Bytes.data(), Bytes.size());
    return {Head.data() + Start, Bytes.size()};
  }
  char *stagedAt(const Copy &Each) const {
    return Staged->base() + Each.Offset;
  }

  Session &TheSession;
  const LongDoubleConverter Formats;
  /// The call's own may be gone by the time of the reply.
  std::optional<CType> ResultToConvert;
  MutableArrayRef<char> Result;
  const size_t ResultSlot;
  Duration *const Elapsed;

  DynamicCallHeader Header;
  /// What lies between the header, or the segment's name, and the copies.
  SmallVector<char, 128> Head;
  SmallVector<Copy, 4> Copies;
  std::unique_ptr<StagingArea::Lease> Staged;
  SmallVector<ArrayRef<char>, 6> Parts;
};
} // namespace

OutgoingCall::OutgoingCall(Session &TheSession, const DynamicCall &Call)
    : TheSession(TheSession),
      Formats(Call.Type.Signature, TheSession.launched().setup().Triple),
      ResultSlot(slotBytes(Call.Type.Signature.Result)), Elapsed(Call.Elapsed) {
  if (Call.Result)
    Result = writableBytes(*Call.Result);
  if (Call.Result && Formats)
    ResultToConvert = Call.Type.Signature.Result;
  std::ignore = appendSlot(asBytes(Call.Type.Encoded));
  for (auto [Each, Type] : zip(Call.Arguments, Call.Type.Signature.Parameters))
    if (Each.direction() == CArgument::ByValue)
      Formats.toExecutor(Type, appendSlot(Each.bytes()));
    else
      append(uint64_t(Each.bytes().size()));

  static_assert(int(CArgument::In) == CopyEntry::In &&
                int(CArgument::Out) == CopyEntry::Out);
  uint64_t CopyBytes = 0;
  for (auto [Index, Each] : enumerate(Call.Arguments)) {
    if (Each.direction() == CArgument::ByValue)
      continue;
    append(CopyEntry{uint16_t(Index), Each.direction()});
    Copies.push_back({Each.direction(), writableBytes(Each), CopyBytes});
    CopyBytes += roomForCopy(Each.bytes().size());
  }
  if (CopyBytes >= MinStagedBytes && !TheSession.isInherited() &&
      TheSession.monitor().isLocal())
    Staged = TheSession.staging().take(CopyBytes);
  if (Staged)
    TheSession.launched().share(Staged->name().ID, /*IsWritable=*/true);

  Header = {Call.Callee.getValue(), uint32_t(Call.Type.Encoded.size()),
            uint16_t(Copies.size()),
            uint16_t((Elapsed ? DynamicCallHeader::IsTimed : 0) |
                     (Staged ? DynamicCallHeader::IsStaged : 0))};
  Parts.emplace_back(reinterpret_cast<const char *>(&Header), sizeof(Header));
  if (Staged)
    Parts.emplace_back(reinterpret_cast<const char *>(&Staged->name()),
                       sizeof(SharedSegment::Name));
  Parts.push_back(Head);
  for (const Copy &Each : Copies)
    if ((Each.Flags & CopyEntry::In) && Staged)
      llvm::copy(Each.Bytes, stagedAt(Each));
    else if (Each.Flags & CopyEntry::In)
      Parts.push_back(Each.Bytes);
}

bool OutgoingCall::unstageIfRefused(Channel::Reply &Reply) {
  if (!(Header.Flags & DynamicCallHeader::IsStaged) || !Reply ||
      StringRef(Reply->getOutOfBandError()) != StagingRefused)
    return false;
  TheSession.staging().close();
  Header.Flags &= ~DynamicCallHeader::IsStaged;
  Parts.erase(Parts.begin() + 1);
  for (const Copy &Each : Copies)
    if (Each.Flags & CopyEntry::In)
      Parts.emplace_back(stagedAt(Each), Each.Bytes.size());
  return true;
}

Error OutgoingCall::complete(Channel::Reply Reply) {
  if (Staged && (Reply || Reply.errorIsA<Threw>()))
    Staged->noteAnswered();
  if (!Reply)
    return Reply.takeError();
  if (const char *Message = Reply->getOutOfBandError())
    return makeError(Message);

  bool IsStaged = Header.Flags & DynamicCallHeader::IsStaged;
  uint64_t Due = ResultSlot + (Elapsed ? sizeof(uint64_t) : 0);
  for (const Copy &Each : Copies)
    if ((Each.Flags & CopyEntry::Out) && !IsStaged)
      Due += Each.Bytes.size();
  if (Reply->size() != Due)
    return TheSession.current()->rejectResult(service::CallDynamic);

  const char *Next = Reply->data();
  std::copy_n(std::exchange(Next, Next + ResultSlot), Result.size(),
              Result.data());
  if (ResultToConvert)
    Formats.toHost(*ResultToConvert, Result);
  if (Elapsed)
    *Elapsed = Duration(detail::fromBytes<int64_t>(
        std::exchange(Next, Next + sizeof(uint64_t))));
  for (const Copy &Each : Copies)
    if (Each.Flags & CopyEntry::Out)
      std::copy_n(IsStaged ? stagedAt(Each)
                           : std::exchange(Next, Next + Each.Bytes.size()),
                  Each.Bytes.size(), Each.Bytes.data());
  return Error::success();
}

static Expected<ExecutorAddr> serviceFor(Session &TheSession,
                                         const DynamicCall &Call) {
  if (Error Err = checkArguments(Call))
    return Err;
  if (Error Err = LongDoubleConverter::check(
          Call.Type.Signature, TheSession.launched().setup().Triple))
    return Err;
  if (ExecutorAddr Service = TheSession.launched().callDynamicService())
    return Service;
  return TheSession.launched().require(
      service::CallDynamic,
      "calls with structs, in() or out(), timing or a run-time signature");
}

Error detail::callDynamic(Session &TheSession, const DynamicCall &Call) {
  Expected<ExecutorAddr> Service = serviceFor(TheSession, Call);
  if (!Service)
    return Service.takeError();
  std::shared_ptr<ExecutorProcess> Process = TheSession.readyToCall(Call.Until);
  for (OutgoingCall Outgoing(TheSession, Call);;) {
    Channel::Reply Reply = Process->channel().call(
        Service->getValue(), Outgoing.payload(), Call.Until);
    if (!Outgoing.unstageIfRefused(Reply))
      return Outgoing.complete(std::move(Reply));
  }
}

static void sendAsync(Session &TheSession, ExecutorAddr Service, Deadline Until,
                      std::unique_ptr<OutgoingCall> Outgoing,
                      unique_function<void(Error)> Then) {
  Pieces Payload = Outgoing->payload();
  TheSession.callAsync(
      Service, Payload, Until,
      [&TheSession, Service, Until, Outgoing = std::move(Outgoing),
       Then = std::move(Then)](Channel::Reply Reply) mutable {
        if (Outgoing->unstageIfRefused(Reply))
          return sendAsync(TheSession, Service, Until, std::move(Outgoing),
                           std::move(Then));
        // First, so that a call from the continuation finds the segment free.
        Error Err =
            std::exchange(Outgoing, nullptr)->complete(std::move(Reply));
        Then(std::move(Err));
      });
}

void detail::callDynamic(Session &TheSession, const DynamicCall &Call,
                         unique_function<void(Error)> Then) {
  Expected<ExecutorAddr> Service = serviceFor(TheSession, Call);
  if (!Service)
    return Then(Service.takeError());
  sendAsync(TheSession, *Service, Call.Until,
            std::make_unique<OutgoingCall>(TheSession, Call), std::move(Then));
}

DynamicFunction::DynamicFunction(RemoteExecutor &Remote, ExecutorAddr Address,
                                 CSignature Signature)
    : TheSession(ExecutorAccess::session(Remote)),
      Type(std::make_shared<detail::Prototype>(std::move(Signature))),
      Address(Address) {}

Error DynamicFunction::operator()(std::optional<CArgument> Result,
                                  ArrayRef<CArgument> Arguments, Deadline Until,
                                  Duration *Elapsed) const {
  return detail::callDynamic(
      *TheSession, {*Type, Address, Arguments, Result, Until, Elapsed});
}

void DynamicFunction::async(unique_function<void(Error)> Then,
                            std::optional<CArgument> Result,
                            ArrayRef<CArgument> Arguments, Deadline Until,
                            Duration *Elapsed) const {
  detail::callDynamic(*TheSession,
                      {*Type, Address, Arguments, Result, Until, Elapsed},
                      std::move(Then));
}

} // namespace outboard
