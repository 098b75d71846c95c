//===- Payloads.cpp - What Setup, Hangup and a throw carry ----------------===//

#include "Protocol/Payloads.h"
#include "Support/Demangle.h"
#include "Support/Error.h"
#include "Support/SPS.h"
#include "outboard/Errors.h"

using namespace llvm;

namespace outboard {

using SPSValues = sps::SPSMap<sps::SPSString, sps::SPSSequence<char>>;
using SPSSymbols = sps::SPSMap<sps::SPSString, sps::SPSExecutorAddr>;

std::string SetupInfo::encode() const {
  return encodeSPS<sps::SPSString, uint64_t, SPSValues, SPSSymbols>(
      Triple, PageSize, Values, Symbols);
}

Expected<SetupInfo> SetupInfo::decode(ArrayRef<char> Payload) {
  SetupInfo Info;
  if (!decodeSPS<sps::SPSString, uint64_t, SPSValues, SPSSymbols>(
          Payload, Info.Triple, Info.PageSize, Info.Values, Info.Symbols))
    return makeError("the Setup payload is malformed: it is cut short, has a "
                     "count larger than its " +
                     Twine(Payload.size()) + " bytes, or repeats a name");
  if (!isPowerOf2_64(Info.PageSize) || Info.PageSize > (1 << 30))
    return makeError("Setup gives an impossible page size, " +
                     Twine(Info.PageSize));
  return Info;
}

void SetupInfo::setNumber(StringRef Key, uint64_t Number) {
  std::string Bytes = encodeSPS<uint64_t>(Number);
  Values[Key].assign(Bytes.begin(), Bytes.end());
}

std::optional<uint64_t> SetupInfo::number(StringRef Key) const {
  auto Found = Values.find(Key);
  uint64_t Number = 0;
  if (Found == Values.end() || !decodeSPS<uint64_t>(Found->second, Number))
    return std::nullopt;
  return Number;
}

// An SPSError has the layout of an optional string.
using SPSProblem = sps::SPSOptional<sps::SPSString>;

std::string HangupInfo::encode() const {
  return encodeSPS<SPSProblem>(Problem);
}

Expected<HangupInfo> HangupInfo::decode(ArrayRef<char> Payload) {
  if (Payload.empty())
    return makeError(
        "a Hangup is empty; it must say whether there is an error");
  HangupInfo Info;
  if (!decodeSPS<SPSProblem>(Payload, Info.Problem))
    return makeError("a Hangup's payload is malformed: it has a bad flag, or a "
                     "count larger than its " +
                     Twine(Payload.size()) + " bytes");
  return Info;
}

using SPSThrown =
    sps::SPSSequence<sps::SPSTuple<sps::SPSString, sps::SPSString>>;

std::string encodeThrown(ArrayRef<ThrownException> Exceptions) {
  return encodeSPS<SPSThrown>(Exceptions);
}

Error decodeThrown(ArrayRef<char> Payload) {
  uint64_t Count = 0;
  std::vector<ThrownException> Exceptions;
  if (!decodeSPS<uint64_t>(Payload, Count) || Count == 0 ||
      Count > MaxThrownExceptions || !decodeSPS<SPSThrown>(Payload, Exceptions))
    return makeError("the code threw, but the executor's report is malformed");
  Error Errors = Error::success();
  for (auto &[Mangled, What] : Exceptions) {
    // The demangler takes symbols, and this is the one that holds a type's
    // name.
    std::string Symbol = displayName("_ZTS" + Mangled);
    StringRef Type = Symbol;
    if (!Type.consume_front("typeinfo name for "))
      Type.consume_front("_ZTS");
    Errors = joinErrors(std::move(Errors),
                        make_error<Threw>(Type.str(), std::move(What)));
  }
  return Errors;
}

} // namespace outboard
