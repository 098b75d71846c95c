//===- Copy.h - Copying a frame that is a few words long --------*- C++ -*-===//

#ifndef OUTBOARD_SUPPORT_COPY_H
#define OUTBOARD_SUPPORT_COPY_H

#include <cstdint>
#include <cstring>

namespace outboard {

/// memcpy(), for bytes that were just written a word at a time and will next be
/// read so. libc would use one wide load, which has to wait for those stores to
/// drain; a call goes through eight such copies.
inline void copyWords(void *To, const void *From, size_t Size) {
  if (Size > 64 || Size % sizeof(uint64_t) != 0) {
    std::memcpy(To, From, Size);
    return;
  }
  for (size_t At = 0; At != Size; At += sizeof(uint64_t)) {
    uint64_t Word;
    std::memcpy(&Word, static_cast<const char *>(From) + At, sizeof(Word));
    // Or the compiler turns the loop back into memcpy().
    __asm__("" : "+r"(Word));
    std::memcpy(static_cast<char *>(To) + At, &Word, sizeof(Word));
  }
}

} // namespace outboard

#endif // OUTBOARD_SUPPORT_COPY_H
