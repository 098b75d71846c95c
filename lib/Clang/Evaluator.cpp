//===- Evaluator.cpp - Running inputs, and taking them back ---------------===//

#include "Clang/Evaluator.h"
#include "Support/Error.h"
#include "System/Time.h"
#include "outboard/Launch.h"
#include "Clang/RuntimeObject.h"
#include "Clang/Watchdog.h"

#include "llvm/ExecutionEngine/Orc/ObjectTransformLayer.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

/// A fork handler of the user's may hang, and a thread may keep stdout locked.
static constexpr Duration HousekeepingTime = 30s;

static constexpr char RuntimeName[] = "<runtime>";

Expected<std::unique_ptr<Evaluator>>
Evaluator::create(LaunchOptions Options, ArrayRef<std::string> ClangArguments,
                  int CancelFD) {
  std::unique_ptr<Evaluator> New(new Evaluator);
  New->Timeout = std::exchange(Options.Timeout, std::nullopt);
  New->CancelFD = CancelFD;
  Options.CatchExceptions = true;
  Expected<std::unique_ptr<RemoteExecutor>> Remote = launch(Options);
  if (!Remote)
    return Remote.takeError();
  LLJITBuilder Builder;
  if (Error Err = configure(Builder, std::move(*Remote)))
    return Err;
  if (Error Err = Builder.create().moveInto(New->JIT))
    return Err;
  if (Error Err = New->start(ClangArguments))
    return Err;
  return New;
}

Error Evaluator::start(ArrayRef<std::string> ClangArguments) {
  JIT->getObjTransformLayer().setTransform(
      [this](std::unique_ptr<MemoryBuffer> Object) {
        std::lock_guard Lock(Mutex);
        for (Waiter &Each : Waiters)
          if (Each.Object->getBuffer() == Object->getBuffer())
            Each.LastTriedBy = NextNumber;
        return Object;
      });

  auto TakeValue = [this](StringRef Text) {
    std::lock_guard Lock(Mutex);
    Value = Text.str();
  };
  auto InterruptForExit = [this, Handle = remote().handle()](int Status) {
    std::lock_guard Lock(Mutex);
    if (IsCalling) {
      ExitStatus = Status;
      Handle.interrupt();
    }
    return IsCalling;
  };
  Expected<std::string> Runtime =
      runtimeObject(JIT->getTargetTriple(), ClangArguments);
  if (!Runtime)
    return Runtime.takeError();
  if (Error Err = joinErrors(
          expose(*JIT, "__outboard_take_value", TakeValue),
          expose(*JIT, "__outboard_interrupt_for_exit", InterruptForExit)))
    return Err;
  if (Error Err = JIT->addObjectFile(
          MemoryBuffer::getMemBufferCopy(*Runtime, RuntimeName)))
    return Err;
  if (Error Err = call("__outboard_start"))
    return Err;
  return save();
}

//===----------------------------------------------------------------------===//
// Linking
//===----------------------------------------------------------------------===//

std::vector<std::string>
Evaluator::findMissing(const std::vector<std::string> &Names) {
  JITDylibSearchOrder Order = JIT->getMainJITDylib().withLinkOrderDo(
      [](const JITDylibSearchOrder &Own) { return Own; });
  auto CanLink = [&](ArrayRef<std::string> Wanted) {
    SymbolLookupSet Symbols;
    for (const std::string &Name : Wanted)
      Symbols.add(JIT->mangleAndIntern(Name));
    return !errorToBool(
        JIT->getExecutionSession().lookup(Order, Symbols).takeError());
  };
  std::vector<std::string> Missing;
  if (!CanLink(Names))
    copy_if(Names, std::back_inserter(Missing), std::not_fn(CanLink));
  return Missing;
}

Error Evaluator::add(Waiter &Each) {
  Each.Code = JIT->getMainJITDylib().createResourceTracker();
  return JIT->addObjectFile(Each.Code, MemoryBuffer::getMemBufferCopy(
                                           Each.Object->getBuffer(),
                                           Each.Object->getBufferIdentifier()));
}

Error Evaluator::link(const CompiledInput &Input, const Step &Own) {
  if (Input.Objects.empty())
    return Error::success();
  if (Error Err = JIT->addObjectFile(
          Own.Code,
          MemoryBuffer::getMemBufferCopy(Input.Objects.front(), Input.Name)))
    return Err;
  for (const std::string &Object : drop_begin(Input.Objects)) {
    std::unique_lock Lock(Mutex);
    Waiters.push_back(
        {MemoryBuffer::getMemBufferCopy(Object, Input.Name), Own.Number});
    Lock.unlock();
    if (Error Err = add(Waiters.back()))
      return Err;
  }
  Error Err = lookup<void()>(*JIT, Input.progress()).takeError();
  if (!Err && Input.HasEntry)
    return lookup<void()>(*JIT, Input.entry()).takeError();
  return Err;
}

/// An older waiter may have been bound to it, and would go on calling it though
/// it were defined anew. So those are added afresh.
Error Evaluator::removeCode(const Step &Undone) {
  Error Errors = Undone.Code->remove();
  for (Waiter &Each : Waiters)
    if (std::max(Each.AddedBy, Each.LastTriedBy) >= Undone.Number)
      Errors = joinErrors(std::move(Errors),
                          std::exchange(Each.Code, nullptr)->remove());
  std::unique_lock Lock(Mutex);
  Waiters.remove_if(
      [&](Waiter &Each) { return Each.AddedBy >= Undone.Number; });
  Lock.unlock();
  for (Waiter &Each : Waiters)
    if (!Each.Code)
      Errors = joinErrors(std::move(Errors), add(Each));
  return Errors;
}

/// Its names go, so that they can be declared again. But its effects may point
/// into its memory, which stays for as long as something is bound to it.
Error Evaluator::keepOnlyEffects(const CompiledInput &Input, Step &Own) {
  auto Context = std::make_unique<LLVMContext>();
  auto Anchor = std::make_unique<Module>(Input.Name, *Context);
  Type *Pointer = PointerType::getUnqual(*Context);
  std::string Name = Input.Name + ".anchor";
  new GlobalVariable(*Anchor, Pointer, /*isConstant=*/true,
                     GlobalValue::ExternalLinkage,
                     Anchor->getOrInsertGlobal(Input.entry(), Pointer), Name);
  ResourceTrackerSP Holder = JIT->getMainJITDylib().createResourceTracker();
  if (Error Err =
          JIT->addIRModule(Holder, {std::move(Anchor), std::move(Context)}))
    return Err;
  if (Error Err = JIT->lookup(Name).takeError())
    return Err;
  Error Err = removeCode(Own);
  Own.Code = Holder;
  return Err;
}

//===----------------------------------------------------------------------===//
// Running
//===----------------------------------------------------------------------===//

Error Evaluator::watch(function_ref<Error()> Work) {
  std::unique_lock Lock(Mutex);
  IsCalling = true;
  ExitStatus.reset();
  Lock.unlock();
  Error Err = runWatched(remote().handle(), Timeout, CancelFD, Work);
  Lock.lock();
  IsCalling = false;
  return Err;
}

Error Evaluator::call(StringRef Entry) {
  auto Run = lookup<void(void *)>(*JIT, "__outboard_run");
  if (!Run)
    return Run.takeError();
  Expected<ExecutorAddr> Address = JIT->lookup(Entry);
  if (!Address)
    return Address.takeError();
  return watch([&] {
    Error Err = JIT->initialize(JIT->getMainJITDylib());
    return Err ? std::move(Err) : (*Run)(*Address);
  });
}

Error Evaluator::save() {
  Expected<Checkpoint> New = checkpoint(remote(), {.Until = HousekeepingTime});
  // A refusal for threads has no type of its own.
  bool HasOthers = New.errorIsA<StringError>();
  if (HasOthers) {
    consumeError(New.takeError());
    New =
        checkpoint(remote(), {.AllowThreads = true, .Until = HousekeepingTime});
  }
  if (!New)
    return New.takeError();
  Latest = *New;
  HasThreads = HasOthers;
  return Error::success();
}

Error Evaluator::restore() {
  HasThreads = false;
  ++Restores;
  return Latest->restore({.Until = HousekeepingTime});
}

/// Puts a halt into the terms of the user's inputs.
Error Evaluator::explain(Error Failure) {
  return handleErrors(std::move(Failure), [&](const Halted &Halt) {
    Outcome Ending = Halt.outcome();
    std::vector<StackFrame> &Frames = Ending.Backtrace;
    auto IsOwn = [](const StackFrame &Frame) {
      return Frame.Module == RuntimeName;
    };
    if (std::lock_guard Lock(Mutex);
        ExitStatus && Ending.Kind == OutcomeKind::Interrupted) {
      Ending.Kind = OutcomeKind::Exited;
      Ending.ExitCode = ExitStatus;
      Ending.Message = "the input called exit(" + itostr(*ExitStatus) + ")";
      if (auto Exit = find_if(Frames, IsOwn); Exit != Frames.end())
        Frames.erase(Frames.begin(), Exit + 1);
    }
    auto Top = find_if(Frames, [](const StackFrame &Frame) {
      return StringRef(Frame.Function).starts_with(TopLevelName);
    });
    if (Top != Frames.end()) {
      Top->Function = TopLevelName;
      Frames.erase(Top + 1, Frames.end());
    }
    // An input is in no directory.
    for (StackFrame &Frame : Frames)
      if (StringRef Name = sys::path::filename(Frame.File);
          Name.starts_with("input_line_") || Name == "prelude")
        Frame.File = Name.str();
    return make_error<Halted>(std::move(Ending));
  });
}

/// Keeps the effects of \p Work, unless the process has ended or can't be
/// saved.
std::pair<Error, bool> Evaluator::attempt(function_ref<Error()> Work) {
  Error Failure = Work();
  consumeError(remote().flushOutput(HousekeepingTime));
  if (!Failure.isA<Halted>() && !Failure.isA<SessionEnded>()) {
    Error Unsaved = save();
    if (!Unsaved)
      return {std::move(Failure), true};
    Failure = joinErrors(std::move(Failure), std::move(Unsaved));
  }
  Failure = explain(std::move(Failure));
  if (!remote().handle().outcome())
    Failure = joinErrors(std::move(Failure), restore());
  return {std::move(Failure), false};
}

Evaluator::Result Evaluator::run(const CompiledInput &Input) {
  Step Own{NextNumber, *Latest, JIT->getMainJITDylib().createResourceTracker()};
  Result Done{link(Input, Own), Result::Everything};
  if (Done.Failure) {
    Done.Kept = Result::Nothing;
  } else if (Input.HasEntry) {
    auto [Failure, IsSaved] = attempt([&] { return call(Input.entry()); });
    Done.Failure = std::move(Failure);
    Own.HasRun = true;
    if (!IsSaved) {
      Done.Kept = Result::Nothing;
    } else if (Done.Failure && !isConstructed(Input)) {
      Done.Kept = Result::OnlyEffects;
      Done.Failure =
          joinErrors(std::move(Done.Failure), keepOnlyEffects(Input, Own));
    }
  }

  if (Done.Kept == Result::Nothing)
    Done.Failure = joinErrors(std::move(Done.Failure), removeCode(Own));
  else
    History.push_back(std::move(Own));
  if (History.size() > UndoDepth)
    History.pop_front();
  std::lock_guard Lock(Mutex);
  ++NextNumber;
  Done.Value = std::exchange(Value, std::nullopt);
  return Done;
}

bool Evaluator::isConstructed(const CompiledInput &Input) {
  std::optional<ExecutorAddr> Flag =
      expectedToOptional(JIT->lookup(Input.progress()));
  return Flag && expectedToOptional(readValue<uint8_t>(remote(), *Flag)) == 1;
}

Error Evaluator::undo() {
  if (History.empty())
    return makeError("there is nothing to undo; it goes back " +
                     Twine(UndoDepth) + " inputs at the most");
  Step Last = std::move(History.back());
  History.pop_back();
  Error Err = Error::success();
  if (Last.HasRun) {
    Latest = Last.Before;
    Err = joinErrors(std::move(Err), restore());
  }
  return joinErrors(std::move(Err), removeCode(Last));
}

Error Evaluator::loadLibrary(StringRef Path) {
  auto Load = [&]() -> Error {
    Expected<JITDylib &> Library =
        JIT->loadPlatformDynamicLibrary(Path.str().c_str());
    if (!Library)
      return Library.takeError();
    JIT->getMainJITDylib().addToLinkOrder(*Library);
    return JIT->initialize(JIT->getMainJITDylib());
  };
  return attempt([&] { return watch(Load); }).first;
}

Error Evaluator::recover() {
  std::optional<Outcome> Ending = remote().handle().halt();
  if (!Ending)
    return Error::success();
  return attempt([&] { return make_error<Halted>(std::move(*Ending)); }).first;
}

Error Evaluator::finish() {
  Error Err = watch([&] { return JIT->deinitialize(JIT->getMainJITDylib()); });
  consumeError(remote().flushOutput(HousekeepingTime));
  return explain(std::move(Err));
}

} // namespace outboard
