//===- OutputSource.h - An executor's captured output -----------*- C++ -*-===//

#ifndef OUTBOARD_PROCESS_OUTPUTSOURCE_H
#define OUTBOARD_PROCESS_OUTPUTSOURCE_H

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
  };

  virtual ~OutputSource() = default;

  /// Waits for more. Gives nothing once finish() has been called and all that
  /// the executor wrote has been given. For one thread.
  virtual std::optional<Chunk> read() = 0;
  /// Says that the supervisor has given its last event. For any thread.
  virtual void finish() = 0;
};

} // namespace outboard

#endif // OUTBOARD_PROCESS_OUTPUTSOURCE_H
