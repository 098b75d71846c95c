//===- Options.cpp - Launch options, by name ------------------------------===//

#include "C/Options.h"
#include "C/Errors.h"
#include "Launch/LaunchArguments.h"
#include "Support/SandboxArguments.h"
#include "Support/Units.h"

using namespace llvm;
using namespace outboard;

static Expected<int> parseDescriptor(StringRef Value) {
  int FD = 0;
  if (Value.getAsInteger(10, FD) || FD < 0)
    return makeError("'" + Value + "' is not a file descriptor");
  return FD;
}

static Expected<std::string> parseLevel(StringRef Value) {
  if (!is_contained({"0", "1", "2", "3"}, Value))
    return makeError("'" + Value + "' is not one of 0, 1, 2, 3");
  return Value.str();
}

static std::vector<Option> allOptions(outboard_options &Options) {
  LaunchOptions &Launch = Options.Launch;
  auto Flag = [](StringRef Name, bool &Target) -> Option {
    return {Name, Option::Flag, "", "",
            doing([&Target](StringRef) { Target = true; })};
  };
  auto Valued = [](StringRef Name, auto &Target, auto Parse) -> Option {
    return {Name, Option::Valued, "", "", storeIn(Target, Parse)};
  };
  std::vector<Option> All = {
      Flag("--catch-exceptions", Launch.CatchExceptions),
      Flag("--huge-pages", Launch.HugePages),
      Flag("--merge-output", Launch.MergeOutput),
      Flag("--perf-map", Launch.PerfMap),
      Flag("--wait-for-debugger", Launch.WaitForDebugger),
      Valued("--optimize", Options.Optimization, parseLevel),
      Valued("--static-tls", Launch.StaticTLSBytes, parseSize),
      Valued("--stdin", Launch.StdinFD, parseDescriptor),
      Valued("--stdout", Launch.StdoutFD, parseDescriptor),
      Valued("--stderr", Launch.StderrFD, parseDescriptor),
  };
  append_range(All, executorOptions(Launch));
  append_range(All, processOptions(Launch, ""));
  append_range(All, sandboxOptions(Launch.Sandbox));
  return All;
}

static Error setOption(outboard_options &Options, StringRef Name,
                       const char *Value) {
  for (const Option &Each : allOptions(Options)) {
    if (Each.Name.drop_front(2) != Name)
      continue;
    if (Each.Takes == Option::Flag && Value)
      return makeError("it takes no value");
    if (Each.Takes == Option::Valued && !Value)
      return makeError("it needs a value");
    return Each.Apply(Value ? Value : "");
  }
  return makeError("there is no such option");
}

outboard_error *outboard_options_create(outboard_options **Options) {
  OUTBOARD_REQUIRE(Options, "options");
  *Options = new outboard_options;
  return nullptr;
}

void outboard_options_free(outboard_options *Options) { delete Options; }

outboard_error *outboard_options_set(outboard_options *Options,
                                     const char *Name, const char *Value) {
  OUTBOARD_REQUIRE(Options, "options");
  OUTBOARD_REQUIRE(Name, "name");
  // On a copy, since one that fails may have been applied in part.
  outboard_options Changed = *Options;
  if (Error Err = setOption(Changed, Name, Value))
    return capi::report(argumentError(Twine("option '") + Name +
                                      "': " + toString(std::move(Err))));
  *Options = std::move(Changed);
  return nullptr;
}

outboard_error *outboard_options_set_output(outboard_options *Options,
                                            outboard_output_fn Output,
                                            void *Context) {
  OUTBOARD_REQUIRE(Options, "options");
  OUTBOARD_REQUIRE(Output, "output");
  auto SinkFor = [=](int Stream) {
    return [=](StringRef Bytes) {
      Output(Context, Stream, Bytes.data(), Bytes.size());
    };
  };
  Options->Launch.OnStdout = SinkFor(1);
  Options->Launch.OnStderr = SinkFor(2);
  return nullptr;
}

outboard_error *outboard_options_set_interrupt_check(outboard_options *Options,
                                                     outboard_check_fn Check,
                                                     void *Context) {
  OUTBOARD_REQUIRE(Options, "options");
  OUTBOARD_REQUIRE(Check, "check");
  Options->ShouldInterrupt = [=] { return Check(Context); };
  return nullptr;
}
