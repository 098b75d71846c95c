//===- LinkHeap.h - A heap that suits one large link ------------*- C++ -*-===//

#ifndef OUTBOARD_PROGRAM_LINKHEAP_H
#define OUTBOARD_PROGRAM_LINKHEAP_H

namespace outboard {

/// While one exists, malloc's memory past the first few megabytes is on huge
/// pages, which spares a large link most of its page faults. It changes the
/// whole process's malloc, so it is for the command line only.
class LinkHeap {
public:
  LinkHeap();
  LinkHeap(const LinkHeap &) = delete;
  /// Gives back what is free.
  ~LinkHeap();
};

} // namespace outboard

#endif // OUTBOARD_PROGRAM_LINKHEAP_H
