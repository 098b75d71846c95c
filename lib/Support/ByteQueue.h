//===- ByteQueue.h - Bytes, first in and first out --------------*- C++ -*-===//

#ifndef OUTBOARD_SUPPORT_BYTEQUEUE_H
#define OUTBOARD_SUPPORT_BYTEQUEUE_H

#include "llvm/ADT/StringRef.h"

#include <string>

namespace outboard {

class ByteQueue {
public:
  /// Valid until the queue is next changed.
  llvm::StringRef bytes() const {
    return llvm::StringRef(Storage).drop_front(Taken);
  }
  size_t size() const { return Storage.size() - Taken; }
  bool empty() const { return size() == 0; }

  void append(llvm::StringRef Bytes) { Storage += Bytes; }
  void drop(size_t Count) {
    Taken += Count;
    // Moving no more than was taken keeps the cost for each byte constant.
    if (Taken >= size())
      Storage.erase(0, std::exchange(Taken, 0));
  }
  void clear() { drop(size()); }

private:
  std::string Storage;
  size_t Taken = 0;
};

} // namespace outboard

#endif // OUTBOARD_SUPPORT_BYTEQUEUE_H
