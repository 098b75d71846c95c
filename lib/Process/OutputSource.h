//===- OutputSource.h - An executor's captured output -----------*- C++ -*-===//

#ifndef OUTBOARD_PROCESS_OUTPUTSOURCE_H
#define OUTBOARD_PROCESS_OUTPUTSOURCE_H

#include <cstdint>
#include <optional>
#include <string>

namespace outboard {

/// The standard streams that go to callbacks. While nobody reads, the executor
/// waits, as it would for a pipe.
class OutputSource {
public:
  struct Chunk {
    bool IsStderr;
    std::string Bytes;
    /// If this isn't zero there are no bytes, and that mark() has been reached.
    uint64_t Mark = 0;
  };

  virtual ~OutputSource() = default;

  /// Waits for more. Gives nothing once finish() has been called and all that
  /// the executor wrote has been given. For one thread.
  virtual std::optional<Chunk> read() = 0;
  /// Has read() give \p Number, or a later one, after all that has come so far.
  /// For any thread, before finish(), with ever larger numbers.
  virtual void mark(uint64_t Number) = 0;
  /// True only if read() has given all that has been written, and has been
  /// called again since. It is far cheaper than a mark. For any thread.
  virtual bool isIdle() const { return false; }
  /// Says that the supervisor has given its last event. For any thread.
  virtual void finish() = 0;
};

} // namespace outboard

#endif // OUTBOARD_PROCESS_OUTPUTSOURCE_H
