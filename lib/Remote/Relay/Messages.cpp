//===- Messages.cpp - What a controller and a relay tell each other -------===//

#include "Remote/Relay/Messages.h"
#include "Protocol/Confinement.h"
#include "Support/Error.h"
#include "Support/SPS.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace outboard::relay {

static constexpr size_t MaxGreetingBytes = 64;
static constexpr size_t MaxQuotedBytes = 200;

static StringRef magicOf(Side Sender) {
  return Sender == Side::Relay ? "outboard-relay " : "outboard-controller ";
}

std::string greetingOf(Side Sender) {
  return (magicOf(Sender) + Twine(OldestVersion) + "-" + Twine(NewestVersion) +
          "\n")
      .str();
}

static Error notAGreeting(Side Sender, StringRef Bytes) {
  // The real greeting may follow the text.
  StringRef Text = Bytes.take_front(Bytes.find(magicOf(Sender), 1));
  if (!Text.trim().empty())
    Text = Text.trim();
  std::string Quoted;
  raw_string_ostream(Quoted).write_escaped(Text.take_front(MaxQuotedBytes));
  Quoted = '"' + Quoted + (Text.size() > MaxQuotedBytes ? "...\"" : "\"");
  if (Sender == Side::Controller)
    return makeError("expected a controller's greeting, but got " + Quoted);
  return makeError(
      "got the text " + Quoted +
      " where the executor's greeting should be; nothing else, "
      "such as a login script, may write to standard output there");
}

static Error versionMismatch(Side Older, unsigned ItsNewest, unsigned Needed) {
  StringRef Old = "executor", New = "controller";
  if (Older == Side::Controller)
    std::swap(Old, New);
  return makeError("version mismatch: the " + Old + " is older than the " +
                   New + ": it speaks the relay protocol up to version " +
                   Twine(ItsNewest) + ", and the " + New + " needs " +
                   Twine(Needed) + " or later; upgrade the " + Old);
}

Expected<Greeting> checkGreeting(Side Sender, StringRef Bytes) {
  StringRef Magic = magicOf(Sender);
  if (!Magic.starts_with(Bytes.take_front(Magic.size())))
    return notAGreeting(Sender, Bytes);
  size_t End = Bytes.take_front(MaxGreetingBytes).find('\n');
  if (End == StringRef::npos && Bytes.size() < MaxGreetingBytes)
    return Greeting();

  auto [OldestText, NewestText] = Bytes.slice(Magic.size(), End).split('-');
  unsigned Oldest = 0, Newest = 0;
  if (End == StringRef::npos || OldestText.getAsInteger(10, Oldest) ||
      NewestText.getAsInteger(10, Newest) || Oldest > Newest)
    return notAGreeting(Sender, Bytes);
  if (Newest < OldestVersion)
    return versionMismatch(Sender, Newest, OldestVersion);
  if (Oldest > NewestVersion)
    return versionMismatch(peerOf(Sender), NewestVersion, Oldest);
  return Greeting{End + 1, std::min(Newest, NewestVersion)};
}

using sps::SPSOptional;
using sps::SPSSequence;
using sps::SPSString;
using sps::SPSTuple;

using SPSLink = SPSTuple<uint64_t, uint8_t>;
using SPSStreams = SPSTuple<uint8_t, uint8_t, uint8_t, uint16_t, uint16_t>;
using SPSEnvironment = SPSSequence<SPSTuple<SPSString, SPSOptional<SPSString>>>;
using SPSLimits = SPSTuple<SPSOptional<uint64_t>, SPSOptional<uint64_t>,
                           SPSSequence<uint32_t>, int32_t, uint64_t>;
using Variables =
    std::vector<std::pair<std::string, std::optional<std::string>>>;

/// The wire's numbers for Compression, whose own may change.
static constexpr Compression CompressionCodes[] = {
    Compression::None, Compression::Auto, Compression::Zstd};

std::string StartRequest::encode() const {
  ProcessOptions P = Process;
  // An older relay, which would ignore the policy, never sees the environment.
  std::string Sandbox = P.Sandbox ? Confinement::takeFrom(P).encode() : "";
  std::optional<uint64_t> CPULimit;
  if (P.CPULimit)
    CPULimit = P.CPULimit->count();
  uint8_t Code = find(CompressionCodes, Compress) - CompressionCodes;
  return encodeSPS<SPSLink, SPSStreams, SPSSequence<SPSString>, SPSEnvironment,
                   SPSString, SPSLimits>(
             std::tuple(uint64_t(HeartbeatTimeout.count()), Code),
             std::tuple(uint8_t(Streams.Stdin), uint8_t(Streams.Stdout),
                        uint8_t(Streams.Stderr), Streams.Rows, Streams.Columns),
             P.ExecutorArgs,
             Variables(P.Environment.begin(), P.Environment.end()), P.Directory,
             std::tuple(CPULimit, P.MemoryLimit, P.CPUs, P.Nice,
                        P.StaticTLSBytes)) +
         (P.HugePages || !Sandbox.empty() ? encodeSPS<bool>(P.HugePages) : "") +
         (Sandbox.empty() ? "" : encodeSPS<SPSString>(Sandbox));
}

std::optional<StartRequest> StartRequest::decode(ArrayRef<char> Bytes) {
  StartRequest Request;
  ProcessOptions &P = Request.Process;
  std::tuple<uint64_t, uint8_t> Link;
  std::tuple<uint8_t, uint8_t, uint8_t, uint16_t, uint16_t> Streams;
  Variables Environment;
  std::tuple<std::optional<uint64_t>, std::optional<uint64_t>,
             std::vector<unsigned>, int, uint64_t>
      Limits;
  std::string Sandbox;
  auto Decode = [&]<typename... Added>(auto &...Later) {
    return decodeSPS<SPSLink, SPSStreams, SPSSequence<SPSString>,
                     SPSEnvironment, SPSString, SPSLimits, Added...>(
        Bytes, Link, Streams, P.ExecutorArgs, Environment, P.Directory, Limits,
        Later...);
  };
  if (!Decode.operator()<bool, SPSString>(P.HugePages, Sandbox) &&
      !Decode.operator()<bool>(P.HugePages) && !Decode())
    return std::nullopt;

  auto [Heartbeat, Code] = Link;
  auto [In, Out, Err, Rows, Columns] = Streams;
  std::optional<uint64_t> CPULimit;
  std::tie(CPULimit, P.MemoryLimit, P.CPUs, P.Nice, P.StaticTLSBytes) =
      std::move(Limits);
  if (std::max(Heartbeat, CPULimit.value_or(0)) > uint64_t(INT64_MAX) ||
      Duration(Heartbeat) < LeastHeartbeatTimeout ||
      Code >= std::size(CompressionCodes) ||
      std::max(In, Out) > uint8_t(StreamKind::Terminal) ||
      Err > uint8_t(StreamKind::SameAsStdout))
    return std::nullopt;

  Request.HeartbeatTimeout = Duration(Heartbeat);
  Request.Compress = CompressionCodes[Code];
  Request.Streams = {StreamKind(In), StreamKind(Out), StreamKind(Err), Rows,
                     Columns};
  P.Environment.insert(Environment.begin(), Environment.end());
  if (CPULimit)
    P.CPULimit = Duration(*CPULimit);
  if (Sandbox.empty())
    return Request;
  std::optional<Confinement> Wanted = Confinement::decode(asBytes(Sandbox));
  if (!Wanted)
    return std::nullopt;
  Wanted->giveTo(P);
  return Request;
}

std::string Welcome::encode() const {
  return encodeSPS<bool, SPSString, SPSString>(Compresses, Job, Node);
}

std::optional<Welcome> Welcome::decode(ArrayRef<char> Bytes) {
  Welcome Reply;
  if (!decodeSPS<bool, SPSString, SPSString>(Bytes, Reply.Compresses, Reply.Job,
                                             Reply.Node))
    return std::nullopt;
  return Reply;
}

} // namespace outboard::relay
