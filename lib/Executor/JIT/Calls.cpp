//===- Calls.cpp - The ways to call JIT'd code ----------------------------===//

#include "Executor/JIT/Calls.h"
#include "Executor/Arch/Arch.h"
#include "Executor/JIT/CatchScope.h"
#include "System/Signals.h"

#include <unistd.h>

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

using detail::CallShape;

namespace {
struct PlainCallHeader {
  uint64_t Callee, Shape;
};
} // namespace

bool isPlainCall(ArrayRef<char> Bytes) {
  PlainCallHeader Head;
  if (Bytes.size() < sizeof(Head))
    return false;
  std::memcpy(&Head, Bytes.data(), sizeof(Head));
  CallShape Shape = CallShape::decode(Head.Shape);
  return Shape.isValid() && Shape.What != CallShape::Wrapper &&
         Bytes.size() == sizeof(Head) + Shape.words() * sizeof(uint64_t);
}

shared::CWrapperFunctionBuffer runPlainCall(const char *Bytes, size_t) {
  PlainCallHeader Head;
  std::memcpy(&Head, Bytes, sizeof(Head));
  uint64_t Word = 0;
  CatchScope::run([&] {
    Word = arch::callFunction(Head.Callee, CallShape::decode(Head.Shape),
                              Bytes + sizeof(Head));
  });
  return WrapperBuffer::copyFrom(reinterpret_cast<const char *>(&Word),
                                 sizeof(Word))
      .release();
}

template <typename... Params>
static int32_t runReturningInt(ExecutorAddr Function, Params... Arguments) {
  int32_t Result = 0;
  CatchScope::run(
      [&] { Result = Function.toPtr<int32_t(Params...)>()(Arguments...); });
  return Result;
}

int64_t runAsMain(ExecutorAddr Main, std::vector<std::string> &Arguments) {
  std::vector<char *> Argv;
  Argv.reserve(Arguments.size() + 1);
  for (std::string &Argument : Arguments)
    Argv.push_back(Argument.data());
  Argv.push_back(nullptr);
  errno = 0;
  return runReturningInt(Main, int(Arguments.size()), Argv.data(), environ);
}

int32_t runAsVoidFunction(ExecutorAddr Function) {
  return runReturningInt(Function);
}

int32_t runAsIntFunction(ExecutorAddr Function, int32_t Argument) {
  return runReturningInt(Function, Argument);
}

StartArguments startArguments() {
  static char *Arguments[] = {program_invocation_name, nullptr};
  return {1, Arguments, environ};
}

void runInitializer(ExecutorAddr Word) {
  errno = 0;
  if (auto *Function = *Word.toPtr<void (**)(int, char **, char **)>())
    std::apply(Function, startArguments());
}

void *reenter(void *Callee, void *Argument) {
  int Errno = errno;
  // A handler may be lazy too, and would find this thread's locks held.
  BlockedSignals Quiet(asynchronousSignals());
  void *Result =
      reinterpret_cast<arch::ReentryFunction *>(Callee)(Callee, Argument);
  errno = Errno;
  return Result;
}

Error resetSignalHandlers(ExecutorAddrRange Code) {
  for (int Signal = 1; Signal != NSIG; ++Signal)
    if (struct sigaction Set = {}, Default = {};
        ::sigaction(Signal, nullptr, &Set) == 0 &&
        Code.contains(ExecutorAddr::fromPtr(Set.sa_handler)))
      ::sigaction(Signal, &Default, nullptr);
  return Error::success();
}

Error resolveIndirectFunctions(ExecutorAddrRange Slots) {
  for (void *&Slot :
       make_range(Slots.Start.toPtr<void **>(), Slots.End.toPtr<void **>()))
    Slot = arch::callResolver(Slot);
  return Error::success();
}

} // namespace outboard
