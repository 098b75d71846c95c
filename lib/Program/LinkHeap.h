//===- LinkHeap.h - A heap that suits one large link ------------*- C++ -*-===//

#ifndef OUTBOARD_PROGRAM_LINKHEAP_H
#define OUTBOARD_PROGRAM_LINKHEAP_H

namespace outboard {

/// While one exists, all but the first few megabytes of malloc's memory are on
/// huge pages. A large link otherwise spends a third of its time on page faults
/// and TLB misses. It is only advice, and changes the whole process's malloc.
class LinkHeap {
public:
  LinkHeap();
  LinkHeap(const LinkHeap &) = delete;
  /// Gives back what is free.
  ~LinkHeap();
};

} // namespace outboard

#endif // OUTBOARD_PROGRAM_LINKHEAP_H
