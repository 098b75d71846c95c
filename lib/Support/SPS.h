//===- SPS.h - Whole messages to and from SPS -------------------*- C++ -*-===//

#ifndef OUTBOARD_SUPPORT_SPS_H
#define OUTBOARD_SUPPORT_SPS_H

#include "outboard/detail/SPSShape.h"

#include <string>

namespace outboard {

namespace sps = llvm::orc::shared;

template <typename... Tags, typename... Ts>
std::string encodeSPS(const Ts &...Values) {
  using List = sps::SPSArgList<Tags...>;
  std::string Bytes(List::size(Values...), '\0');
  sps::SPSOutputBuffer Out(Bytes.data(), Bytes.size());
  List::serialize(Out, Values...);
  return Bytes;
}

/// Safe on any bytes. Ignores what follows the last value, which leaves later
/// versions room to add fields.
template <typename... Tags, typename... Ts>
bool decodeSPS(llvm::ArrayRef<char> Bytes, Ts &...Values) {
  sps::SPSInputBuffer In(Bytes.data(), Bytes.size());
  return detail::hasShape<Tags...>(Bytes) &&
         sps::SPSArgList<Tags...>::deserialize(In, Values...);
}

inline llvm::ArrayRef<char> asBytes(llvm::StringRef Text) {
  return {Text.data(), Text.size()};
}

} // namespace outboard

#endif // OUTBOARD_SUPPORT_SPS_H
