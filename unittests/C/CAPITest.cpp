//===- CAPITest.cpp - The C API -------------------------------------------===//

#include "C/Handles.h"
#include "Eventually.h"
#include "Routes.h"

#include <array>
#include <csignal>
#include <sys/wait.h>

namespace outboard::test {
namespace {

using testing::HasSubstr;

constexpr llvm::StringRef CAPIKernels = R"(
  @total = global i32 0
  declare i32 @printf(ptr, ...)
  define i32 @bump(i32 %by) {
    %old = atomicrmw add ptr @total, i32 %by monotonic
    %new = add i32 %old, %by
    ret i32 %new
  }
  define i32 @peek(ptr %place) {
    %value = load volatile i32, ptr %place
    ret i32 %value
  }
  define i32 @apply(ptr %callee) {
    %result = call i32 %callee(i32 20)
    ret i32 %result
  }
  define void @spin() {
    br label %again
  again:
    br label %again
  })";

template <typename T> outboard_argument byValue(const T &Value) {
  return {OUTBOARD_VALUE, &Value, sizeof(Value)};
}

class CAPI : public testing::TestWithParam<const char *> {
protected:
  CAPI() {
    if (GetParam() == llvm::StringRef("relay"))
      require(outboard_options_set(Options.get(), "via", "env"));
  }

  outboard_executor *executor() {
    if (!Executor) {
      Executor = create(outboard_executor_free, outboard_launch, Options.get());
      require(outboard_add_ir(Executor.get(), nullptr, CAPIKernels.data(),
                              CAPIKernels.size(), nullptr));
    }
    return Executor.get();
  }
  Owned<outboard_module> add(llvm::StringRef IR) {
    return create(outboard_module_free, outboard_add_ir, executor(), "added.ll",
                  IR.data(), IR.size());
  }
  Owned<outboard_function> function(const char *Name, const char *Signature) {
    return create(outboard_function_free, outboard_function_named, executor(),
                  Name, Signature);
  }
  static outboard_error *call(const Owned<outboard_function> &Callee,
                              llvm::ArrayRef<outboard_argument> Arguments,
                              double Timeout = OUTBOARD_NO_TIMEOUT) {
    return outboard_call(Callee.get(), Arguments.data(), Arguments.size(),
                         nullptr, 0, Timeout);
  }
  static int intFrom(const Owned<outboard_function> &Callee,
                     llvm::ArrayRef<outboard_argument> Arguments) {
    int Result = 0;
    require(outboard_call(Callee.get(), Arguments.data(), Arguments.size(),
                          &Result, sizeof(Result), OUTBOARD_NO_TIMEOUT));
    return Result;
  }
  int bump(int By) {
    return intFrom(function("bump", "int(int)"), byValue(By));
  }

  /// Has the code call \p Body, and gives what comes of that.
  outboard_error *fromCallback(std::function<void()> Body) {
    Callback = std::move(Body);
    outboard_address Thunk = 0;
    auto Run = [](void *Self, void *, const void *const *) {
      static_cast<CAPI *>(Self)->Callback();
    };
    require(
        outboard_expose(executor(), nullptr, "int(int)", Run, this, &Thunk));
    return call(function("apply", "int(void *)"), byValue(Thunk));
  }

  /// Before the executor, whose callbacks use them.
  std::atomic<size_t> BytesPrinted = 0;
  std::function<void()> Callback;
  Owned<outboard_options> Options =
      create(outboard_options_free, outboard_options_create);
  Owned<outboard_executor> Executor{nullptr, outboard_executor_free};
};
OUTBOARD_ON_EACH_ROUTE(CAPI);

/// A checkpoint needs an executor with no sanitizer's thread in it.
class CheckpointedCAPI : public CAPI {
protected:
  Owned<outboard_checkpoint> save() {
    return create(outboard_checkpoint_free, outboard_checkpoint_take,
                  executor(), false);
  }
};
OUTBOARD_ON_EACH_ROUTE(CheckpointedCAPI);

template <typename Result, typename... Params>
Result callWithZeros(Result (*Function)(Params...)) {
  return Function(Params()...);
}

TEST(CAPIArguments, NullIsAnErrorOrNothing) {
  auto Refuse = [](auto... Functions) {
    for (outboard_error *Err : {callWithZeros(Functions)...})
      EXPECT_EQ(kindOf(Err), OUTBOARD_ERROR_ARGUMENT);
  };
  Refuse(outboard_options_create, outboard_options_set,
         outboard_options_set_output, outboard_options_set_interrupt_check,
         outboard_launch, outboard_status, outboard_add_file,
         outboard_add_object, outboard_add_ir, outboard_add_library,
         outboard_module_remove, outboard_initialize, outboard_lookup,
         outboard_function_named, outboard_function_at, outboard_call,
         outboard_expose, outboard_signature_parse, outboard_buffer_allocate,
         outboard_buffer_share, outboard_read, outboard_write,
         outboard_read_string, outboard_checkpoint_take,
         outboard_checkpoint_restore);
  auto GiveZero = [](auto... Functions) {
    return (!callWithZeros(Functions) && ...);
  };
  EXPECT_TRUE(GiveZero(outboard_error_get_kind, outboard_error_message,
                       outboard_error_outcome, outboard_error_thrown_type,
                       outboard_error_thrown_what, outboard_pid,
                       outboard_function_address, outboard_buffer_address,
                       outboard_buffer_data));
  [](auto... Functions) {
    (callWithZeros(Functions), ...);
  }(outboard_error_free, outboard_options_free, outboard_interrupt,
    outboard_kill, outboard_close, outboard_executor_free, outboard_module_free,
    outboard_function_free, outboard_signature_free, outboard_buffer_free,
    outboard_string_free, outboard_checkpoint_free);
  EXPECT_EQ(messageOf(outboard_status(nullptr)),
            "outboard_status: 'executor' is null");
}

TEST_P(CAPI, ABadOptionSaysWhyAndChangesNothing) {
  auto Set = [&](const char *Name, const char *Value) {
    return messageOf(outboard_options_set(Options.get(), Name, Value));
  };
  EXPECT_EQ(Set("colour", "red"), "option 'colour': there is no such option");
  EXPECT_EQ(Set("sandbox", "0"), "option 'sandbox': it takes no value");
  EXPECT_EQ(Set("timeout", nullptr), "option 'timeout': it needs a value");
  EXPECT_THAT(Set("memory-limit", "lots"), HasSubstr("lots"));
  EXPECT_THAT(Set("allow-read", ""), HasSubstr("allow-read"));
  EXPECT_EQ(bump(1), 1);
}

TEST_P(CAPI, AFailedLaunchHasAnOutcome) {
  require(outboard_options_set(Options.get(), "exec", "/absent/executor"));
  outboard_executor *None = nullptr;
  auto Err = own(outboard_launch(Options.get(), &None));
  ASSERT_EQ(outboard_error_get_kind(Err.get()), OUTBOARD_ERROR_ENDED);
  EXPECT_EQ(outboard_error_outcome(Err.get())->kind,
            OUTBOARD_OUTCOME_LAUNCH_ERROR);
  EXPECT_EQ(None, nullptr);
}

TEST_P(CAPI, BadArgumentsAreNotSent) {
  auto Bump = function("bump", "int(int)");
  int One = 1;
  long Wide = 1;
  for (outboard_error *Err :
       {call(Bump, {}), call(Bump, {byValue(One), byValue(One)}),
        call(Bump, byValue(Wide)), call(Bump, {{OUTBOARD_IN, &One, 4}}),
        call(Bump, {{OUTBOARD_VALUE, nullptr, 4}}),
        call(Bump, byValue(One), -1), call(Bump, byValue(One), std::nan("")),
        call(function("bump", "int(int *, int *)"),
             {{OUTBOARD_OUT, &One, 4}, {OUTBOARD_INOUT, &One, 4}})})
    EXPECT_EQ(kindOf(Err), OUTBOARD_ERROR_ARGUMENT);
  EXPECT_EQ(bump(0), 0);
}

TEST_P(CAPI, DataIsCopiedBothWays) {
  require(outboard_add_file(executor(), OUTBOARD_DATA_LIBRARY, nullptr));
  std::array Values{1, 2, 3};
  require(call(
      function("negate", "void(int *, size_t)"),
      {{OUTBOARD_INOUT, &Values, sizeof(Values)}, byValue(Values.size())}));
  EXPECT_THAT(Values, testing::ElementsAre(-1, -2, -3));

  auto Far =
      create(outboard_buffer_free, outboard_buffer_allocate, executor(), 16);
  outboard_address There = outboard_buffer_address(Far.get());
  require(outboard_write(executor(), There, "text", 4));
  char Letter = 0;
  require(outboard_read(executor(), There + 2, &Letter, 1));
  EXPECT_EQ(Letter, 'x');
  EXPECT_STREQ(
      create(outboard_string_free, outboard_read_string, executor(), There)
          .get(),
      "text");
}

TEST_P(CAPI, SharedDataIsNotCopiedAndOutlivesTheExecutor) {
  outboard_buffer *Made = nullptr;
  std::string Problem = messageOf(outboard_buffer_share(executor(), 64, &Made));
  if (GetParam() == llvm::StringRef("relay")) {
    EXPECT_THAT(Problem, HasSubstr("allocate a buffer"));
    return;
  }
  Owned<outboard_buffer> Shared(Made, outboard_buffer_free);
  char *Here = static_cast<char *>(outboard_buffer_data(Made));
  outboard_argument Arguments[] = {{OUTBOARD_OUT, Here + 8, 8},
                                   {OUTBOARD_IN, "text", 4}};
  outboard_address Got = 0;
  require(
      outboard_call(function("strcpy", "char *(char *, const char *)").get(),
                    Arguments, 2, &Got, sizeof(Got), OUTBOARD_NO_TIMEOUT));
  EXPECT_EQ(Got, outboard_buffer_address(Made) + 8);
  Executor.reset();
  EXPECT_STREQ(Here + 8, "text");
}

TEST_P(CAPI, ABadInputOrAMissingSymbolCostsNothing) {
  EXPECT_THAT(
      messageOf(outboard_add_ir(executor(), "bad.ll", "define }", 8, nullptr)),
      HasSubstr("bad.ll: line 1"));
  EXPECT_EQ(
      kindOf(outboard_add_object(executor(), nullptr, "\177ELF", 4, nullptr)),
      OUTBOARD_ERROR_LINK);
  EXPECT_THAT(messageOf(outboard_add_file(executor(), "/absent.o", nullptr)),
              HasSubstr("cannot open /absent.o"));
  add("declare i32 @twice(i32)\n"
      "define i32 @four() { %r = call i32 @twice(i32 2) ret i32 %r }");
  outboard_address Address = 1;
  EXPECT_THAT(messageOf(outboard_lookup(executor(), "four", &Address)),
              HasSubstr("undefined symbol: twice"));
  EXPECT_EQ(Address, 0U);

  auto Twice = [](void *, void *Result, const void *const *Arguments) {
    *static_cast<int *>(Result) = 2 * *static_cast<const int *>(Arguments[0]);
  };
  require(outboard_expose(executor(), "twice", "int(int)", Twice, nullptr,
                          nullptr));
  EXPECT_EQ(intFrom(function("four", "int()"), {}), 4);
}

TEST_P(CAPI, ARemovedFunctionIsNotItsSuccessor) {
  auto First = add("define i32 @value() { ret i32 1 }");
  auto Old = function("value", "int()"), Other = function("bump", "int(int)");
  require(outboard_module_remove(First.get()));
  require(outboard_module_remove(First.get()));
  add("define i32 @value() { ret i32 2 }");
  EXPECT_EQ(intFrom(function("value", "int()"), {}), 2);
  EXPECT_EQ(messageOf(call(Old, {})), "the module of 'value' has been removed");
  EXPECT_EQ(intFrom(Other, byValue(3)), 3);
}

TEST_P(CAPI, OutputComesBeforeTheCallReturns) {
  auto Count = [](void *Total, int, const char *, size_t Size) {
    *static_cast<std::atomic<size_t> *>(Total) += Size;
  };
  require(outboard_options_set_output(Options.get(), Count, &BytesPrinted));
  auto Print = function("printf", "int(const char *)");
  for (size_t Calls = 1; Calls != 200; ++Calls) {
    require(call(Print, {{OUTBOARD_IN, ".", 1}}));
    ASSERT_EQ(BytesPrinted, Calls);
  }
}

TEST_P(CAPI, HandlesOutliveTheirExecutor) {
  auto Added = add("@unused = global i32 0");
  auto Bump = function("bump", "int(int)");
  auto Far =
      create(outboard_buffer_free, outboard_buffer_allocate, executor(), 8);
  Executor.reset();
  EXPECT_EQ(kindOf(outboard_module_remove(Added.get())), OUTBOARD_ERROR_ENDED);
  auto Err = own(call(Bump, byValue(1)));
  ASSERT_EQ(outboard_error_get_kind(Err.get()), OUTBOARD_ERROR_ENDED);
  EXPECT_TRUE(outboard_error_outcome(Err.get())->requested);
}

TEST_P(CAPI, ClosingFailsTheCallsOfOtherThreads) {
  auto Bump = function("bump", "int(int)");
  std::atomic<int> Calls = 0;
  auto KeepCalling = [&] {
    for (;; ++Calls)
      if (outboard_error *Err = call(Bump, byValue(1)))
        return kindOf(Err);
  };
  auto First = std::async(std::launch::async, KeepCalling);
  auto Second = std::async(std::launch::async, KeepCalling);
  EXPECT_TRUE(eventually([&] { return Calls > 100; }));
  outboard_close(executor());
  EXPECT_EQ(First.get(), OUTBOARD_ERROR_ENDED);
  EXPECT_EQ(Second.get(), OUTBOARD_ERROR_ENDED);
}

TEST_P(CAPI, ACallbackMayCallAddAndClose) {
  EXPECT_EQ(messageOf(fromCallback([&] {
              add("define i32 @late() { ret i32 7 }");
              bump(intFrom(function("late", "int()"), {}));
            })),
            "");
  EXPECT_EQ(bump(0), 7);
  EXPECT_EQ(kindOf(fromCallback([&] { outboard_close(executor()); })),
            OUTBOARD_ERROR_ENDED);
  Executor.reset();
  EXPECT_TRUE(sessionThreadsEnd());
}

TEST_P(CAPI, AForkedChildLeavesItAlone) {
  auto Bump = function("bump", "int(int)");
  pid_t Child = ::fork();
  if (Child == 0) {
    bool HasEnded = kindOf(call(Bump, byValue(1))) == OUTBOARD_ERROR_ENDED;
    Executor.reset();
    Bump.reset();
    ::_exit(!HasEnded);
  }
  int Status = -1;
  ::waitpid(Child, &Status, 0);
  EXPECT_EQ(Status, 0);
  EXPECT_EQ(bump(2), 2);
}

TEST_P(CheckpointedCAPI, ACrashHasABacktraceAndCostsOneCall) {
  bump(5);
  auto Mark = save();
  bump(5);
  auto Err =
      own(call(function("peek", "int(int *)"), byValue(outboard_address(8))));
  ASSERT_EQ(outboard_error_get_kind(Err.get()), OUTBOARD_ERROR_HALTED);
  const outboard_outcome &Ending = *outboard_error_outcome(Err.get());
  EXPECT_EQ(Ending.signal, SIGSEGV);
  ASSERT_GE(Ending.frame_count, 1U);
  EXPECT_STREQ(Ending.frames[0]->function, "peek");
  EXPECT_THAT(outboard_error_message(Err.get()), HasSubstr(" peek"));
  EXPECT_EQ(kindOf(outboard_status(executor())), OUTBOARD_ERROR_HALTED);
  EXPECT_EQ(kindOf(outboard_write(executor(), 8, "x", 1)),
            OUTBOARD_ERROR_HALTED);
  require(outboard_checkpoint_restore(Mark.get()));
  EXPECT_EQ(bump(0), 5);
}

TEST_P(CheckpointedCAPI, ATimeoutOrTheCheckStopsTheCode) {
  static thread_local bool IsAsked;
  IsAsked = false;
  require(outboard_options_set_interrupt_check(
      Options.get(), [](void *) { return IsAsked; }, nullptr));
  auto Mark = save();
  auto Spin = function("spin", "void()");
  auto Stop = [&](double Timeout) {
    auto Err = own(call(Spin, {}, Timeout));
    IsAsked = false;
    require(outboard_checkpoint_restore(Mark.get()));
    return outboard_error_outcome(Err.get())->kind;
  };
  EXPECT_EQ(Stop(1e-12), OUTBOARD_OUTCOME_TIMED_OUT);
  EXPECT_EQ(Stop(0.06), OUTBOARD_OUTCOME_TIMED_OUT);
  IsAsked = true;
  EXPECT_EQ(Stop(OUTBOARD_NO_TIMEOUT), OUTBOARD_OUTCOME_INTERRUPTED);
  EXPECT_EQ(bump(1), 1);
}

TEST_P(CheckpointedCAPI, ConstructorsRunAgainAfterARestore) {
  auto Bump = function("bump", "int(int)");
  auto Mark = save();
  add(R"(@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }]
           [{ i32, ptr, ptr } { i32 1, ptr @start, ptr null }]
         declare i32 @bump(i32)
         define internal void @start() { call i32 @bump(i32 10) ret void })");
  EXPECT_EQ(intFrom(Bump, byValue(1)), 11);
  require(outboard_checkpoint_restore(Mark.get()));
  EXPECT_EQ(intFrom(Bump, byValue(2)), 12);
}

} // namespace
} // namespace outboard::test
