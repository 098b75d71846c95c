//===- FrameDecoder.cpp - From bytes to frames ----------------------------===//

#include "Protocol/FrameDecoder.h"
#include "Support/Copy.h"
#include "Support/Error.h"
#include "Support/Units.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace outboard {

/// What a payload may have before its bytes have come. It doubles from there.
static constexpr size_t FirstCapacity = 128 * 1024;

MutableArrayRef<char> FrameDecoder::space() {
  if (Long)
    return {Long.get() + LongFilled, LongCapacity - LongFilled};
  if (Begin != End)
    std::memmove(Staging, Staging + Begin, End - Begin);
  End -= Begin;
  Begin = 0;
  return {Staging + End, StagingBytes - End};
}

Expected<bool> FrameDecoder::next(Frame &Out) {
  if (Long)
    return continueLong(Out);

  // Judge the size as soon as it is there: a line of text may be all we get.
  size_t Available = End - Begin;
  FrameHeader &Header = Out;
  if (Available < sizeof(Header.Size))
    return false;
  std::memcpy(&Header.Size, Staging + Begin, sizeof(Header.Size));
  if (Header.Size < sizeof(Header))
    return badHeader("a frame's size is " + Twine(Header.Size) +
                     " bytes, too small for its 32-byte header");
  if (Header.Size > MaxFrameBytes)
    return badHeader("a frame's size is " + Twine(Header.Size) +
                     " bytes, past the limit of " + formatSize(MaxFrameBytes));
  if (Available < sizeof(Header))
    return false;
  copyWords(&Header, Staging + Begin, sizeof(Header));
  if (Header.Op > Opcode::CallWrapper)
    return badHeader("a frame has the unknown opcode " +
                     Twine(uint64_t(Header.Op)));

  const char *Payload = Staging + Begin + sizeof(Header);
  size_t PayloadSize = Header.Size - sizeof(Header);
  if (Available >= Header.Size) {
    Out.Payload = WrapperBuffer::allocate(PayloadSize);
    copyWords(Out.Payload.data(), Payload, PayloadSize);
    Begin += Header.Size;
    return true;
  }
  if (Header.Size <= StagingBytes)
    return false;

  LongHeader = Header;
  LongFilled = Available - sizeof(Header);
  LongCapacity = std::min(PayloadSize, FirstCapacity);
  Long.reset(static_cast<char *>(std::malloc(LongCapacity)));
  if (!Long)
    return makeError("out of memory for a frame");
  std::memcpy(Long.get(), Payload, LongFilled);
  Begin = End = 0;
  return false;
}

Expected<bool> FrameDecoder::continueLong(Frame &Out) {
  size_t PayloadSize = LongHeader.Size - sizeof(FrameHeader);
  if (LongFilled == PayloadSize) {
    static_cast<FrameHeader &>(Out) = LongHeader;
    Out.Payload = WrapperBuffer({{Long.release()}, PayloadSize});
    return true;
  }
  if (LongFilled == LongCapacity) {
    LongCapacity = std::min(PayloadSize, 2 * LongCapacity);
    auto *Grown = static_cast<char *>(std::realloc(Long.get(), LongCapacity));
    if (!Grown)
      return makeError("out of memory for a frame of " +
                       formatSize(LongHeader.Size));
    std::ignore = Long.release(); // NOLINT(bugprone-unused-return-value)
    Long.reset(Grown);
  }
  return false;
}

Error FrameDecoder::badHeader(const Twine &Problem) const {
  return makeError(describeText().value_or(Problem.str()));
}

std::optional<std::string> FrameDecoder::describeText() const {
  // Bytes from 0x80 up may be UTF-8, and an escape may start a colour.
  StringRef Staged(Staging + Begin, End - Begin);
  StringRef Text = Staged.take_while([](char C) {
    return isPrint(C) || isSpace(C) || C == '\x1b' ||
           (!isASCII(C) && C != '\xff');
  });
  // A line may be followed by the frame that it displaced. A real size has
  // zeros in its high bytes, so it never gets as far as eight.
  bool IsLine = Text.find('\n', 1) != StringRef::npos;
  if (Text.size() < 8 && !IsLine && (Text.size() < 2 || Text != Staged))
    return std::nullopt;
  if (IsLine)
    Text = Text.take_front(Text.rfind('\n'));
  if (count_if(Text, isPrint) * 2 < ptrdiff_t(Text.size()))
    return std::nullopt;

  std::string Description = "got text where a frame should be: \"";
  raw_string_ostream(Description)
      .write_escaped(Text.take_front(200).trim(), true);
  return Description + '"';
}

std::string FrameDecoder::describePosition() const {
  uint64_t Got = Long ? sizeof(FrameHeader) + LongFilled : End - Begin;
  if (Got < sizeof(FrameHeader))
    return utostr(Got) + " bytes into its header";
  uint64_t Size = LongHeader.Size;
  if (!Long)
    std::memcpy(&Size, Staging + Begin, sizeof(Size));
  return "after " + utostr(Got) + " of its " + utostr(Size) + " bytes";
}

} // namespace outboard
