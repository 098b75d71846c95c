//===- Units.cpp - Times and sizes as people write them -------------------===//

#include "Support/Units.h"
#include "Support/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

#include <charconv>
#include <cmath>
#include <sched.h>

using namespace llvm;
using namespace std::chrono_literals;

namespace outboard {

/// Takes a plain decimal number off the front: no sign, exponent or "inf".
static std::optional<double> consumeDecimal(StringRef &Text) {
  StringRef Digits =
      Text.take_while([](char C) { return isDigit(C) || C == '.'; });
  double Value = 0;
  auto [End, Problem] = std::from_chars(Digits.begin(), Digits.end(), Value);
  if (Problem != std::errc() || End != Digits.end())
    return std::nullopt;
  Text = Text.drop_front(Digits.size());
  return Value;
}

Expected<Duration> parseDuration(StringRef Text, bool AllowZero) {
  StringRef Unit = Text;
  std::optional<double> Count = consumeDecimal(Unit);
  double Scale = StringSwitch<double>(Unit)
                     .Case("ms", 1e6)
                     .Cases({"", "s"}, 1e9)
                     .Case("m", 60e9)
                     .Case("h", 3600e9)
                     .Default(0);
  if (!Count || Scale == 0)
    return makeError("'" + Text +
                     "' is not a time; write one like 2, 0.5s, 250ms or 3m");
  if (*Count * Scale >= 0x1p62)
    return makeError("'" + Text + "' is too long a time");
  auto Time = std::chrono::round<Duration>(
      std::chrono::duration<double, Duration::period>(*Count * Scale));
  if (Time == 0s && !AllowZero)
    return makeError("the time must be more than zero");
  return Time;
}

Expected<uint64_t> parseSize(StringRef Text) {
  StringRef Unit = Text;
  std::optional<double> Count = consumeDecimal(Unit);
  double Scale = StringSwitch<double>(Unit)
                     .Case("", 1)
                     .CaseLower("k", 0x1p10)
                     .CaseLower("m", 0x1p20)
                     .CaseLower("g", 0x1p30)
                     .CaseLower("t", 0x1p40)
                     .Default(0);
  if (!Count || Scale == 0)
    return makeError(
        "'" + Text +
        "' is not a size; write bytes, or one like 64K, 512M or 2G");
  if (*Count * Scale >= 0x1p63)
    return makeError("'" + Text + "' is too large a size");
  if (*Count * Scale < 1)
    return makeError("the size must be more than zero");
  return uint64_t(*Count * Scale);
}

Expected<std::vector<unsigned>> parseCPUList(StringRef Text) {
  std::vector<unsigned> CPUs;
  SmallVector<StringRef> Ranges;
  Text.split(Ranges, ',');
  for (StringRef Range : Ranges) {
    uint16_t First = 0, Stride = 1;
    bool Bad = Range.consumeInteger(10, First);
    uint16_t Last = First;
    if (Range.consume_front("-")) {
      Bad |= Range.consumeInteger(10, Last);
      if (Range.consume_front(":"))
        Bad |= Range.consumeInteger(10, Stride);
    }
    if (Bad || !Range.empty() || Last < First || Last >= CPU_SETSIZE || !Stride)
      return makeError("'" + Text +
                       "' is not a list of CPUs; write one like 0 or 0,2-5");
    for (unsigned CPU = First; CPU <= Last; CPU += Stride)
      CPUs.push_back(CPU);
  }
  return CPUs;
}

std::string formatDuration(Duration Time) {
  bool IsShort = Time < 1s;
  char Digits[32];
  char *End = std::to_chars(Digits, std::end(Digits),
                            double(Time.count()) / (IsShort ? 1e6 : 1e9),
                            std::chars_format::general, 9)
                  .ptr;
  return std::string(Digits, End) + (IsShort ? "ms" : "s");
}

std::string formatSize(uint64_t Bytes) {
  for (auto [Shift, Unit] :
       {std::pair(30, " GiB"), std::pair(20, " MiB"), std::pair(10, " KiB")})
    if (Bytes && Bytes % (uint64_t(1) << Shift) == 0)
      return utostr(Bytes >> Shift) + Unit;
  return utostr(Bytes) + " bytes";
}

} // namespace outboard
