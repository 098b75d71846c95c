//===- Symbolizer.h - From addresses to functions and lines -----*- C++ -*-===//

#ifndef OUTBOARD_SYMBOLIZE_SYMBOLIZER_H
#define OUTBOARD_SYMBOLIZE_SYMBOLIZER_H

#include "Protocol/CrashRecord.h"
#include "Support/LoadedObject.h"
#include "Symbolize/SourceLocation.h"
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

  /// What has been looked up once is remembered, so a crash that comes again is
  /// cheap.
  ///
  /// An inlined call gets a frame of its own. The frames outside the outermost
  /// JIT'd one are the executor's machinery, and are left out. Whatever the
  /// files hold, it takes four seconds at the most, and gives what it has by
  /// then.
  std::vector<StackFrame> symbolize(llvm::ArrayRef<RawStackFrame> Stack) const;

private:
  /// An object's key and an address; or a library's path and build ID, and an
  /// offset.
  using Place = std::tuple<std::optional<Key>, std::string, uint64_t>;
  struct PlacedFrame;

  std::vector<PlacedFrame> place(llvm::ArrayRef<RawStackFrame> Stack) const;
  void locate(llvm::MutableArrayRef<PlacedFrame> Frames, Deadline Until) const;
  mutable std::mutex Mutex;
  Key NextKey = 0;
  std::map<Key, LoadedObject> Objects;
  mutable std::map<Place, InliningChain> Remembered;
};

} // namespace outboard

#endif // OUTBOARD_SYMBOLIZE_SYMBOLIZER_H
