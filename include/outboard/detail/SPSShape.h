//===- SPSShape.h - Checking SPS bytes from a peer --------------*- C++ -*-===//
///
/// \file
/// Not part of the public interface; templates in it need this.
///
/// SPS reserves memory from a sequence's count before it reads an element, so a
/// bad count aborts the process. Walking the bytes first, by the tags alone and
/// without allocating, shows that every count is backed by bytes that arrived.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_DETAIL_SPSSHAPE_H
#define OUTBOARD_DETAIL_SPSSHAPE_H

#include "llvm/ExecutionEngine/Orc/Shared/SimplePackedSerialization.h"

#include <cstring>

namespace llvm::orc::shared {
class SPSExecutorAddr;
class SPSRemoteAllocGroup;
} // namespace llvm::orc::shared

namespace outboard::detail {

namespace sps = llvm::orc::shared;

class SPSWalker {
public:
  explicit SPSWalker(llvm::ArrayRef<char> Bytes) : Rest(Bytes) {}

  /// Whether the bytes hold these tags. A tag of an embedder's own has no known
  /// layout, so what comes from there on is taken on trust.
  template <typename... Tags> bool holds() {
    return (step(static_cast<Tags *>(nullptr)) && ...) || MetUnknownTag;
  }

private:
  bool skip(uint64_t Size) {
    if (Size > Rest.size())
      return false;
    Rest = Rest.drop_front(Size);
    return true;
  }
  template <typename T> bool take(T &Value) {
    const char *At = Rest.data();
    if (!skip(sizeof(T)))
      return false;
    std::memcpy(&Value, At, sizeof(T));
    return true;
  }
  template <typename Tag> bool walk() {
    return step(static_cast<Tag *>(nullptr));
  }
  template <typename IfSet, typename IfClear> bool either() {
    uint8_t Flag = 0;
    return take(Flag) && Flag <= 1 && (Flag ? walk<IfSet>() : walk<IfClear>());
  }

  template <typename Tag> bool step(Tag *) {
    if constexpr (std::is_arithmetic_v<Tag>)
      return skip(sizeof(Tag));
    MetUnknownTag = true;
    return false;
  }
  bool step(void *) { return true; }
  bool step(sps::SPSEmpty *) { return true; }
  bool step(bool *) { return either<void, void>(); }
  bool step(sps::SPSExecutorAddr *) { return skip(sizeof(uint64_t)); }
  bool step(sps::SPSRemoteAllocGroup *) { return skip(1); }
  bool step(sps::SPSError *) { return either<sps::SPSString, void>(); }
  template <typename Tag> bool step(sps::SPSOptional<Tag> *) {
    return either<Tag, void>();
  }
  template <typename Tag> bool step(sps::SPSExpected<Tag> *) {
    return either<Tag, sps::SPSString>();
  }
  template <typename... Tags> bool step(sps::SPSTuple<Tags...> *) {
    return (walk<Tags>() && ...);
  }
  template <typename Tag> bool step(sps::SPSSequence<Tag> *) {
    uint64_t Count = 0;
    if (!take(Count) || Count > Rest.size())
      return false;
    if constexpr (std::is_arithmetic_v<Tag> && !std::is_same_v<Tag, bool>)
      return skip(Count * sizeof(Tag));
    for (; Count; --Count)
      if (!walk<Tag>())
        return false;
    return true;
  }

  llvm::ArrayRef<char> Rest;
  bool MetUnknownTag = false;
};

template <typename... Tags> bool hasShape(llvm::ArrayRef<char> Bytes) {
  return SPSWalker(Bytes).holds<Tags...>();
}

/// Takes an SPS function signature apart.
template <typename Signature> struct SPSSignature;
template <typename ResultTag, typename... ArgTags>
struct SPSSignature<ResultTag(ArgTags...)> {
  using Result = ResultTag;
  using Arguments = sps::SPSArgList<ArgTags...>;
  static bool checkArguments(llvm::ArrayRef<char> Bytes) {
    return hasShape<ArgTags...>(Bytes);
  }
  static bool checkResult(llvm::ArrayRef<char> Bytes) {
    return hasShape<ResultTag>(Bytes);
  }
};

} // namespace outboard::detail

#endif // OUTBOARD_DETAIL_SPSSHAPE_H
