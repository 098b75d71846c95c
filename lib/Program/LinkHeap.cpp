//===- LinkHeap.cpp - A heap that suits one large link --------------------===//

#include "Program/LinkHeap.h"
#include "System/Limits.h"
#include "System/Mapping.h"

#include <malloc.h>

namespace outboard {

LinkHeap::LinkHeap() {
  // Each further arena would reserve 64 MiB, on small pages.
  ::mallopt(M_ARENA_MAX, 1);
  // Under a limit, the room that this takes may be needed for something else.
  // A sanitizer's allocator refuses the setting.
  if (isMemoryLimited() || ::mallopt(M_MMAP_MAX, 0) != 1)
    return;
  ::mallopt(M_TRIM_THRESHOLD, -1);
  // A small link is better off without, since a huge page is zeroed whole.
  constexpr size_t Size = 256 << 20, OnSmallPages = 1 << 20;
  // Once freed, this is where malloc finds its next blocks.
  if (auto *Room = static_cast<char *>(std::malloc(Size))) {
    preferHugePages({Room + OnSmallPages, Size - OnSmallPages});
    std::free(Room);
  }
}

LinkHeap::~LinkHeap() {
  // These are glibc's defaults.
  ::mallopt(M_MMAP_MAX, 1 << 16);
  ::mallopt(M_TRIM_THRESHOLD, 128 << 10);
  ::malloc_trim(0);
}

} // namespace outboard
