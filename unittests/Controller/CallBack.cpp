//===- CallBack.cpp - Loaded into an executor by the stress test ----------===//

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace {
struct Result {
  char *Bytes;
  size_t Size;
};
struct Request {
  Result (*Dispatch)(void *Context, uintptr_t Tag, const char *Bytes,
                     size_t Size);
  void *Context;
  uintptr_t Tag;
};
} // namespace

/// A wrapper function that returns its arguments: by way of the controller,
/// unless they start with a Request whose tag is zero.
extern "C" Result callBack(const char *Bytes, size_t Size) {
  Request Asked;
  std::memcpy(&Asked, Bytes, sizeof(Asked));
  if (Asked.Tag)
    return Asked.Dispatch(Asked.Context, Asked.Tag, Bytes, Size);
  return {static_cast<char *>(std::memcpy(std::malloc(Size), Bytes, Size)),
          Size};
}
