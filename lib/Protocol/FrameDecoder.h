//===- FrameDecoder.h - From bytes to frames --------------------*- C++ -*-===//

#ifndef OUTBOARD_PROTOCOL_FRAMEDECODER_H
#define OUTBOARD_PROTOCOL_FRAMEDECODER_H

#include "Protocol/Frame.h"

#include <memory>

namespace outboard {

/// Cuts a stream into frames. It does no I/O: read into space(), say how much
/// with commit(), and call next() until it has no more.
///
/// A header is only a claim, so memory grows with the bytes that arrive and not
/// with the size announced.
class FrameDecoder {
public:
  explicit FrameDecoder(uint64_t MaxFrameBytes)
      : MaxFrameBytes(MaxFrameBytes) {}

  void setLimit(uint64_t Bytes) { MaxFrameBytes = Bytes; }

  /// Never empty. Call it only after next() has returned false.
  llvm::MutableArrayRef<char> space();
  void commit(size_t Bytes) { (Long ? LongFilled : End) += Bytes; }

  /// Whether any bytes have arrived that next() hasn't given out.
  bool hasBytes() const { return Begin != End || Long; }

  /// True if it filled in \p Out. After an error the stream is useless.
  llvm::Expected<bool> next(Frame &Out);

  /// If the unfinished frame is really text, says so and quotes it.
  std::optional<std::string> describeText() const;
  /// Such as "12 bytes into a frame of 40".
  std::string describePosition() const;

private:
  static constexpr size_t StagingBytes = 4096;
  struct Free {
    void operator()(char *Bytes) const { std::free(Bytes); }
  };

  llvm::Error badHeader(const llvm::Twine &Problem) const;
  llvm::Expected<bool> continueLong(Frame &Out);

  uint64_t MaxFrameBytes;

  /// Small frames gather here, so that one read can bring many.
  size_t Begin = 0, End = 0;
  char Staging[StagingBytes];

  /// A frame too long for that is read straight into its payload.
  std::unique_ptr<char, Free> Long;
  FrameHeader LongHeader;
  size_t LongFilled = 0, LongCapacity = 0;
};

} // namespace outboard

#endif // OUTBOARD_PROTOCOL_FRAMEDECODER_H
