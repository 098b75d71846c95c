//===- Symbolizer.h - From addresses to functions and lines -----*- C++ -*-===//

#ifndef OUTBOARD_SYMBOLIZE_SYMBOLIZER_H
#define OUTBOARD_SYMBOLIZE_SYMBOLIZER_H

#include "Protocol/CrashRecord.h"
#include "Symbolize/LoadedObject.h"
#include "outboard/Outcome.h"

#include "llvm/ADT/ArrayRef.h"

#include <map>
#include <mutex>

namespace outboard {

/// Knows the objects in one executor. Nothing is parsed until there is a stack
/// to explain, so adding one costs next to nothing. Thread-safe.
class Symbolizer {
public:
  using Key = uint64_t;

  Key add(LoadedObject Object);
  void remove(Key Object);
  void clear();

  /// An inlined call gets a frame of its own. The frames outside the outermost
  /// JIT'd one are the executor's machinery, and are left out. Whatever the
  /// files hold, it takes four seconds at the most, and gives what it has by
  /// then.
  std::vector<StackFrame> symbolize(llvm::ArrayRef<RawStackFrame> Stack) const;

private:
  mutable std::mutex Mutex;
  Key NextKey = 0;
  std::map<Key, LoadedObject> Objects;
};

} // namespace outboard

#endif // OUTBOARD_SYMBOLIZE_SYMBOLIZER_H
