//===- RemoteExecutor.cpp - An executor, as ORC sees it -------------------===//

#include "outboard/RemoteExecutor.h"
#include "Orc/ExecutorAccess.h"
#include "Orc/Internals.h"
#include "Orc/LLVMVersion.h"
#include "Orc/Managers.h"
#include "Orc/MemoryAccess.h"
#include "Protocol/Services.h"
#include "Support/Error.h"

#include "llvm/ExecutionEngine/Orc/Core.h"
#include "llvm/Support/BuryPointer.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

/// In the bootstrap map, on this side only: the RemoteExecutor's own address.
/// LLVM may have no RTTI, and this is how one is told from another control.
static constexpr char IdentityKey[] = "outboard.controller";

static std::vector<char> identityOf(const ExecutorProcessControl &Control) {
  std::string Bytes =
      encodeSPS<uint64_t>(reinterpret_cast<uintptr_t>(&Control));
  return {Bytes.begin(), Bytes.end()};
}

static thread_local const CallOrigin *CurrentOrigin = nullptr;

RemoteExecutor::Managers::Managers(std::unique_ptr<Session> Ready)
    : TheSession(std::move(Ready)), Stubs(TheSession->resources()),
      Memory(*TheSession, Stubs, Background),
      Access(makeMemoryAccess(*TheSession, Stubs)),
      Dylibs(makeDylibManager(*TheSession, Background, JIT)) {}

bool RemoteExecutor::Managers::runsInline(uint64_t Tag) {
  Session &Home = TheSession->parent() ? *TheSession->parent() : *TheSession;
  return Home.exposed().runsInline(Tag);
}

bool RemoteExecutor::Managers::isOnOwnThread() const {
  return TheSession->isOnOwnThread() || (Dispatcher && Dispatcher->isInTask());
}

void RemoteExecutor::Managers::handleCall(ExecutorProcess &From, Frame Call) {
  Session *Parent = TheSession->parent();
  if (!Parent)
    return run(*this, From, std::move(Call));
  if (CallGate::Pass Admitted(Parent->branchCalls()); Admitted)
    return static_cast<Managers *>(Parent->launched().callHandler())
        ->run(*this, From, std::move(Call));
  From.channel().sendResult(
      Call, WrapperBuffer::createOutOfBandError("the session has ended"));
}

void RemoteExecutor::Managers::run(Managers &Caller, ExecutorProcess &From,
                                   Frame Call) {
  ExposedFunctions::Callee *Exposed = TheSession->exposed().find(Call.Tag);
  // A branch keeps to its own threads, which it waits for as it ends.
  bool RunsHere =
      !Dispatcher || &Caller != this || (Exposed && Exposed->RunsInline);
  auto Run = [this, &Caller, Exposed](ExecutorProcess &From, Frame &Call) {
    if (Exposed) {
      CallOrigin Origin{*Caller.TheSession, From, Caller.Owner};
      SaveAndRestore<const CallOrigin *> Scope(CurrentOrigin, &Origin);
      return From.channel().sendResult(Call,
                                       Exposed->Run(bytesOf(Call.Payload)));
    }
    std::unique_lock Lock(OwnerMutex);
    ExecutionSession *ES = Owner ? Owner.load()->ES : nullptr;
    Lock.unlock();
    if (!ES)
      return From.channel().sendResult(
          Call, WrapperBuffer::createOutOfBandError(
                    "the controller has no ExecutionSession to take calls"));
    // ORC may answer after the RemoteExecutor has gone.
    ES->runJITDispatchHandler(
        [To = From.shared_from_this(), Header = FrameHeader(Call)](
            WrapperBuffer Result) { To->channel().sendResult(Header, Result); },
        ExecutorAddr(Call.Tag), std::move(Call.Payload));
  };
  if (RunsHere)
    return Run(From, Call);
  Dispatcher->dispatchCall(
      [Run, To = From.shared_from_this(), Call = std::move(Call)]() mutable {
        Run(*To, Call);
      });
}

namespace {
class DefaultDispatcher final : public InPlaceTaskDispatcher {
  void dispatch(std::unique_ptr<Task> Work) override {
    runTask(std::move(Work));
  }
};
} // namespace

RemoteExecutor::RemoteExecutor(std::unique_ptr<Managers> NewImpl)
    : ExecutorProcessControl(std::make_shared<SymbolStringPool>(),
                             std::make_unique<DefaultDispatcher>()),
      Impl(std::move(NewImpl)) {
  if (Impl->Dispatcher)
    D.reset(Impl->Dispatcher);
  ExecutorProcess &Process = Impl->TheSession->launched();
  const SetupInfo &Setup = Process.setup();
  TargetTriple = Triple(Setup.Triple);
  PageSize = Setup.PageSize;
  BootstrapMap = Setup.Values;
  BootstrapMap[IdentityKey] = identityOf(*this);
  BootstrapSymbols = Setup.Symbols;
  JDI = {Setup.Symbols.lookup(service::DispatchFunction),
         Setup.Symbols.lookup(service::DispatchContext)};
  installManagers();
  Impl->Owner = this;
  Process.setCallHandler(Impl.get());
}

RemoteExecutor::~RemoteExecutor() {
  // A forked child has none of the threads, and shares the parent's channel.
  if (Impl->TheSession->isInherited()) {
    BuryPointer(std::move(Impl));
    BuryPointer(std::move(D));
    return;
  }
  consumeError(disconnect());
  if (Impl->BeforeDestruction)
    Impl->BeforeDestruction();
  {
    std::lock_guard Lock(Impl->OwnerMutex);
    Impl->Owner = nullptr;
  }
  if (!Impl->isOnOwnThread()) {
    Impl->TheSession->close();
    return;
  }

  // A handler has dropped the last reference, and its thread can't join itself.
  // The other handlers still need the managers, and perhaps the dispatcher.
  Impl->TheSession->disown();
  auto Cleanup = [Remains = Impl.release(), Tasks = D.release()] {
    consumeError(Remains->TheSession->disconnect());
    Tasks->shutdown();
    Remains->TheSession->close();
    delete Tasks;
    delete Remains;
  };
  if (auto Reaper =
          expectedToOptional(Thread::start("outboard-reaper", Cleanup)))
    Reaper->detach();
}

ExecutorHandle RemoteExecutor::handle() const {
  return Impl->TheSession->handle();
}

TaskDispatcher &RemoteExecutor::getDispatcher() {
  return Impl->Dispatcher ? Impl->Dispatcher->inner() : *D;
}

Error RemoteExecutor::flushOutput(Deadline Until) {
  return Impl->TheSession->flushOutput(Until);
}

Error RemoteExecutor::disconnect() {
  Error Err = Impl->TheSession->disconnect();
  if (!Impl->TheSession->isInherited() && !Impl->isOnOwnThread())
    D->shutdown();
  return Err;
}

Expected<RemoteExecutor &>
detail::asRemoteExecutor(ExecutorProcessControl &Control) {
  if (Control.getBootstrapMap().lookup(IdentityKey) != identityOf(Control))
    return makeError("this JIT doesn't run its code in Outboard's executor; "
                     "give its builder to outboard::configure() first");
  return static_cast<RemoteExecutor &>(Control);
}

const CallOrigin *ExecutorAccess::callOrigin() { return CurrentOrigin; }

const JITSlot &ExecutorAccess::jit(RemoteExecutor &Remote) {
  return Remote.Impl->JIT;
}

BackgroundWork &ExecutorAccess::background(RemoteExecutor &Remote) {
  return Remote.Impl->Background;
}

void ExecutorAccess::stopJIT(RemoteExecutor &Remote) {
  RemoteExecutor::Managers &Impl = *Remote.Impl;
  if (Impl.TheSession->isInherited())
    return;
  // ORC may have set a lazy call's lookup aside, to fail once this has
  // returned. That call must give up now, and its answer mustn't reach the
  // executor.
  Impl.TheSession->hangUp();
  Impl.Background.stop();
  consumeError(Remote.disconnect());
  if (Impl.Dispatcher)
    Impl.Dispatcher->takeBack();
  Impl.Background.join();
}

void ExecutorAccess::beforeDestruction(RemoteExecutor &Remote,
                                       std::function<void()> Action) {
  Remote.Impl->BeforeDestruction = std::move(Action);
}

Expected<int32_t> RemoteExecutor::runAsMain(ExecutorAddr Main,
                                            ArrayRef<std::string> Arguments) {
  return Impl->TheSession->readyToCall()
      ->call<service::RunAsMainSignature, int64_t>(service::RunAsMain, Main,
                                                   Arguments);
}

Expected<int32_t> RemoteExecutor::runAsVoidFunction(ExecutorAddr Function) {
  return Impl->TheSession->readyToCall()
      ->call<service::RunAsVoidFunctionSignature, int32_t>(
          service::RunAsVoidFunction, Function);
}

Expected<int32_t> RemoteExecutor::runAsIntFunction(ExecutorAddr Function,
                                                   int Argument) {
  return Impl->TheSession->readyToCall()
      ->call<service::RunAsIntFunctionSignature, int32_t>(
          service::RunAsIntFunction, Function, Argument);
}

void RemoteExecutor::callWrapperAsync(ExecutorAddr Wrapper,
                                      IncomingWFRHandler OnComplete,
                                      ArrayRef<char> Arguments) {
  Impl->TheSession->readyToCall()->channel().callAsync(
      Wrapper.getValue(), Arguments,
      [OnComplete = std::move(OnComplete)](Channel::Reply Reply) mutable {
        OnComplete(Reply ? std::move(*Reply)
                         : WrapperBuffer::createOutOfBandError(
                               toString(Reply.takeError())));
      });
}

std::unique_ptr<RemoteExecutor>
ExecutorAccess::wrap(std::unique_ptr<Session> Ready,
                     const SessionOptions &Options) {
  auto Impl = std::make_unique<RemoteExecutor::Managers>(std::move(Ready));
  if (std::unique_ptr<TaskDispatcher> Given =
          Options.MakeDispatcher ? Options.MakeDispatcher() : nullptr)
    Impl->Dispatcher =
        new SessionDispatcher(std::move(Given), Impl->Background);
  return std::unique_ptr<RemoteExecutor>(new RemoteExecutor(std::move(Impl)));
}

const std::shared_ptr<Session> &
ExecutorAccess::session(const RemoteExecutor &Remote) {
  return Remote.Impl->TheSession;
}

Expected<std::unique_ptr<RemoteExecutor>>
connect(std::unique_ptr<Transport> ToExecutor, const SessionOptions &Options) {
  Expected<std::unique_ptr<Session>> New = Session::create(
      {.Wire = std::move(ToExecutor)}, Options, {}, Purpose::JIT);
  if (!New)
    return New.takeError();
  if (Error Err = (*New)->handshake())
    return Err;
  return ExecutorAccess::wrap(std::move(*New), Options);
}

} // namespace outboard
