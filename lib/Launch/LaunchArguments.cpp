//===- LaunchArguments.cpp - LaunchOptions, on a command line -------------===//

#include "Launch/LaunchArguments.h"
#include "Support/Error.h"
#include "Support/Units.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace outboard {

static Expected<Duration> parseTime(StringRef Value) {
  return parseDuration(Value);
}

static Expected<std::vector<std::string>> parseWords(StringRef Value) {
  std::vector<std::string> Words;
  if (!splitWords(Value, Words))
    return makeError("a quote is left open in: " + Value);
  return Words;
}

static Expected<std::vector<std::string>> parseCommand(StringRef Value) {
  if (Value.trim().empty())
    return makeError("the command is empty");
  return parseWords(Value);
}

static Expected<int> parseNiceness(StringRef Value) {
  int Niceness = 0;
  if (Value.drop_front(Value.starts_with("+")).getAsInteger(10, Niceness))
    return makeError("'" + Value + "' is not a whole number");
  return Niceness;
}

template <typename T>
static auto oneOf(std::vector<std::pair<StringRef, T>> Choices) {
  return [Choices = std::move(Choices)](StringRef Value) -> Expected<T> {
    for (auto [Name, Choice] : Choices)
      if (Name == Value)
        return Choice;
    return makeError("'" + Value + "' is not one of " +
                     join(make_first_range(Choices), ", "));
  };
}

static Error setVariable(ProcessOptions &Process, StringRef Name,
                         std::optional<std::string> Value) {
  if (Name.empty() || Name.contains('='))
    return makeError("'" + Name + "' can't name an environment variable");
  Process.Environment[Name.str()] = std::move(Value);
  return Error::success();
}

std::vector<Option> executorOptions(LaunchOptions &Launch) {
  return {
      {"--exec", Option::Valued, "PATH",
       "the executor (the one beside this program)",
       storeIn(Launch.ExecutorPath, parseText)},
      {"--exec-arg", Option::Valued, "ARG",
       "one more argument for the executor", doing([&Launch](StringRef Word) {
         Launch.ExecutorArgs.push_back(Word.str());
       })},
      {"--transport", Option::Valued, "KIND",
       "the local channel: auto, shm, socket or pipe",
       storeIn(Launch.Transport,
               oneOf<TransportKind>({{"auto", TransportKind::Auto},
                                     {"shm", TransportKind::SharedMemory},
                                     {"socket", TransportKind::Socket},
                                     {"pipe", TransportKind::Pipe}}))},
      {"--connect", Option::Valued, "HOST:PORT",
       "use an `executor --listen` server", storeIn(Launch.Connect, parseText)},
      {"--key-file", Option::Valued, "FILE",
       "its key ($XDG_CONFIG_HOME/outboard/key)",
       storeIn(Launch.KeyFile, parseText)},
      {"--via", Option::Valued, "COMMAND",
       "run `COMMAND EXECUTOR --stdio`, as in 'ssh node7'",
       storeIn(Launch.Via, parseCommand)},
      {"--deploy", Option::Flag, "",
       "with --via: copy the executor there, unless it is cached",
       doing([&Launch](StringRef) { Launch.Deploy = true; })},
      {"--slurm", Option::MaybeValued, "OPTIONS",
       "run the executor as a Slurm job, with srun's OPTIONS",
       storeIn(Launch.Slurm, parseWords)},
      {"--compress", Option::Valued, "KIND",
       "for a far executor: auto, zstd or none",
       storeIn(Launch.Compress,
               oneOf<Compression>({{"auto", Compression::Auto},
                                   {"zstd", Compression::Zstd},
                                   {"none", Compression::None}}))},
      {"--connect-timeout", Option::Valued, "T",
       "time to reach the executor (10s)",
       storeIn(Launch.ConnectTimeout, parseTime)},
      {"--heartbeat-timeout", Option::Valued, "T",
       "silence after which it is lost (10s if far, else off)",
       storeIn(Launch.HeartbeatTimeout, parseTime)},
  };
}

std::vector<Option> processOptions(LaunchOptions &Launch,
                                   StringRef TimeoutHelp) {
  auto SetVariable = [&Launch](StringRef Setting) -> Error {
    if (!Setting.contains('='))
      return makeError("'" + Setting + "' is not NAME=VALUE");
    return setVariable(Launch, Setting.split('=').first,
                       Setting.split('=').second.str());
  };
  return {
      {"--env", Option::Valued, "NAME=VALUE", "set an environment variable",
       SetVariable},
      {"--unset-env", Option::Valued, "NAME", "remove one",
       [&Launch](StringRef Name) {
         return setVariable(Launch, Name, std::nullopt);
       }},
      {"--chdir", Option::Valued, "DIR", "run in this directory",
       storeIn(Launch.Directory, parseText)},
      {"--timeout", Option::Valued, "T", TimeoutHelp,
       storeIn(Launch.Timeout, parseTime)},
      {"--kill-after", Option::Valued, "T", "time from SIGTERM to SIGKILL (1s)",
       storeIn(Launch.KillAfter,
               [](StringRef Value) {
                 return parseDuration(Value, /*AllowZero=*/true);
               })},
      {"--cpu-limit", Option::Valued, "T",
       "CPU time, after which it gets SIGXCPU",
       storeIn(Launch.CPULimit, parseTime)},
      {"--memory-limit", Option::Valued, "SIZE",
       "data memory, as `ulimit -d`; in a sandbox, every kind",
       storeIn(Launch.MemoryLimit, parseSize)},
      {"--cpus", Option::Valued, "LIST", "the CPUs to run on, as `taskset -c`",
       storeIn(Launch.CPUs, parseCPUList)},
      {"--nice", Option::Valued, "N", "add to the niceness, as `nice -n`",
       storeIn(Launch.Nice, parseNiceness)},
  };
}

} // namespace outboard
