//===- RemoteExecutor.cpp - An executor, as ORC sees it -------------------===//
///
/// \file
/// All that depends on the shape of ExecutorProcessControl is in this file.
///
//===----------------------------------------------------------------------===//

#include "outboard/RemoteExecutor.h"
#include "Controller/Session.h"
#include "Orc/MemoryAccess.h"
#include "Orc/MemoryManager.h"
#include "Protocol/Services.h"
#include "Support/Error.h"

#include "llvm/ExecutionEngine/Orc/Core.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

namespace {
class RemoteDylibManager final : public DylibManager {
public:
  explicit RemoteDylibManager(Session &TheSession) : TheSession(TheSession) {}

  Expected<tpctypes::DylibHandle> loadDylib(const char *Path) override {
    return TheSession
        .call<rt::SPSSimpleExecutorDylibManagerOpenSignature, ExecutorAddr>(
            rt::SimpleExecutorDylibManagerOpenWrapperName,
            TheSession.setup().Symbols.lookup(
                rt::SimpleExecutorDylibManagerInstanceName),
            StringRef(Path ? Path : ""), uint64_t(0));
  }

  void lookupSymbolsAsync(ArrayRef<LookupRequest> Requests,
                          SymbolLookupCompleteFn Then) override {
    // The requests refer to the caller's memory, so they are copied out now.
    Lookups Remaining;
    for (const LookupRequest &Request : reverse(Requests)) {
      RemoteSymbolLookupSet &Names =
          Remaining.emplace_back(Request.Handle, RemoteSymbolLookupSet())
              .second;
      for (const auto &[Name, Flags] : Request.Symbols)
        Names.push_back(
            {(*Name).str(), Flags == orc::SymbolLookupFlags::RequiredSymbol});
    }
    lookUpNext(std::move(Remaining), {}, std::move(Then));
  }

private:
  using Lookups = std::vector<std::pair<ExecutorAddr, RemoteSymbolLookupSet>>;

  void lookUpNext(Lookups Remaining,
                  std::vector<tpctypes::LookupResult> Results,
                  SymbolLookupCompleteFn Then) {
    if (Remaining.empty())
      return Then(std::move(Results));
    auto [Handle, Names] = std::move(Remaining.back());
    Remaining.pop_back();
    StringRef Resolve = rt::SimpleExecutorDylibManagerResolveWrapperName;
    auto Continue = [this, Resolve, Count = Names.size(),
                     Remaining = std::move(Remaining),
                     Results = std::move(Results), Then = std::move(Then)](
                        Expected<tpctypes::LookupResult> Found) mutable {
      if (!Found)
        return Then(Found.takeError());
      if (Found->size() != Count)
        return Then(TheSession.rejectResult(Resolve));
      Results.push_back(std::move(*Found));
      lookUpNext(std::move(Remaining), std::move(Results), std::move(Then));
    };
    TheSession.callAsync<rt::SPSSimpleExecutorDylibManagerResolveSignature,
                         tpctypes::LookupResult>(Resolve, std::move(Continue),
                                                 Handle, Names);
  }

  Session &TheSession;
};
} // namespace

struct RemoteExecutor::Parts final : Session::CallHandler {
  explicit Parts(std::unique_ptr<Session> Ready)
      : TheSession(std::move(Ready)), Memory(*TheSession),
        Access(makeMemoryAccess(*TheSession)), Dylibs(*TheSession) {}

  void handleCall(Frame Call) override;
  bool runsInline(uint64_t Tag) override {
    ExposedFunctions::Callee *Exposed = TheSession->exposed().find(Tag);
    return Exposed && Exposed->RunsInline;
  }

  std::unique_ptr<Session> TheSession;
  MemoryManager Memory;
  std::unique_ptr<MemoryAccess> Access;
  RemoteDylibManager Dylibs;

  /// Null once the RemoteExecutor is being destroyed.
  std::atomic<RemoteExecutor *> Owner{nullptr};
  std::once_flag DispatcherShutdown;
};

void RemoteExecutor::Parts::handleCall(Frame Call) {
  auto SendResult = [this, Sequence = Call.Sequence](WrapperBuffer Result) {
    TheSession->channel().sendResult(Sequence, Result);
  };
  RemoteExecutor *Remote = Owner;
  if (ExposedFunctions::Callee *Exposed = TheSession->exposed().find(Call.Tag);
      Exposed && Remote) {
    // The default dispatcher would run the task right here.
    if (Exposed->RunsInline || !TheSession->options().MakeDispatcher)
      return SendResult(Exposed->Run(bytesOf(Call.Payload)));
    return Remote->getDispatcher().dispatch(makeGenericNamedTask(
        [Exposed, SendResult, Arguments = std::move(Call.Payload)] {
          SendResult(Exposed->Run(bytesOf(Arguments)));
        },
        "call from the executor"));
  }
  if (!Remote || !Remote->ES)
    return SendResult(WrapperBuffer::createOutOfBandError(
        "the controller has no ExecutionSession to take calls"));
  Remote->getDispatcher().dispatch(makeGenericNamedTask(
      [&ES = *Remote->ES, SendResult, Call = std::move(Call)]() mutable {
        ES.runJITDispatchHandler(SendResult, ExecutorAddr(Call.Tag),
                                 std::move(Call.Payload));
      },
      "call from the executor"));
}

static std::unique_ptr<TaskDispatcher>
makeDispatcher(const SessionOptions &Options) {
  return Options.MakeDispatcher ? Options.MakeDispatcher()
                                : std::make_unique<InPlaceTaskDispatcher>();
}

RemoteExecutor::RemoteExecutor(std::unique_ptr<Parts> NewImpl)
    : ExecutorProcessControl(std::make_shared<SymbolStringPool>(),
                             makeDispatcher(NewImpl->TheSession->options())),
      Impl(std::move(NewImpl)) {
  const SetupInfo &Setup = Impl->TheSession->setup();
  TargetTriple = Triple(Setup.Triple);
  PageSize = Setup.PageSize;
  BootstrapMap = Setup.Values;
  BootstrapSymbols = Setup.Symbols;
  JDI = {Setup.Symbols.lookup(service::DispatchFunction),
         Setup.Symbols.lookup(service::DispatchContext)};
  MemMgr = &Impl->Memory;
  MemAccess = Impl->Access.get();
  DylibMgr = &Impl->Dylibs;
  Impl->Owner = this;
  Impl->TheSession->setCallHandler(*Impl);
}

RemoteExecutor::~RemoteExecutor() {
  consumeError(disconnect());
  Impl->Owner = nullptr;
  if (!Impl->TheSession->isOnOwnThread())
    return;
  // A handler has dropped the last reference, and its thread can't join itself.
  // The other handlers still need the parts, and perhaps the dispatcher.
  auto Cleanup = [Parts = Impl.release(), Tasks = D.release()] {
    consumeError(Parts->TheSession->disconnect());
    std::call_once(Parts->DispatcherShutdown, [&] { Tasks->shutdown(); });
    delete Tasks;
    delete Parts;
  };
  if (auto Reaper =
          expectedToOptional(Thread::start("outboard-reaper", Cleanup)))
    Reaper->detach();
}

ExecutorHandle RemoteExecutor::handle() const {
  return Impl->TheSession->handle();
}

Error RemoteExecutor::disconnect() {
  Error Err = Impl->TheSession->disconnect();
  if (!Impl->TheSession->isOnOwnThread())
    std::call_once(Impl->DispatcherShutdown, [&] { D->shutdown(); });
  return Err;
}

Expected<int32_t> RemoteExecutor::runAsMain(ExecutorAddr Main,
                                            ArrayRef<std::string> Arguments) {
  return Impl->TheSession->call<rt::SPSRunAsMainSignature, int64_t>(
      rt::RunAsMainWrapperName, Main, Arguments);
}

Expected<int32_t> RemoteExecutor::runAsVoidFunction(ExecutorAddr Function) {
  return Impl->TheSession->call<rt::SPSRunAsVoidFunctionSignature, int32_t>(
      rt::RunAsVoidFunctionWrapperName, Function);
}

Expected<int32_t> RemoteExecutor::runAsIntFunction(ExecutorAddr Function,
                                                   int Argument) {
  return Impl->TheSession->call<rt::SPSRunAsIntFunctionSignature, int32_t>(
      rt::RunAsIntFunctionWrapperName, Function, Argument);
}

void RemoteExecutor::callWrapperAsync(ExecutorAddr Wrapper,
                                      IncomingWFRHandler OnComplete,
                                      ArrayRef<char> Arguments) {
  Impl->TheSession->channel().callAsync(
      Wrapper.getValue(), Arguments,
      [OnComplete = std::move(OnComplete)](Channel::Reply Reply) mutable {
        OnComplete(Reply ? std::move(*Reply)
                         : WrapperBuffer::createOutOfBandError(
                               toString(Reply.takeError())));
      });
}

std::unique_ptr<RemoteExecutor>
Session::toRemoteExecutor(std::unique_ptr<Session> Ready) {
  return std::unique_ptr<RemoteExecutor>(new RemoteExecutor(
      std::make_unique<RemoteExecutor::Parts>(std::move(Ready))));
}

Session &Session::of(const RemoteExecutor &Remote) {
  return *Remote.Impl->TheSession;
}

Expected<std::unique_ptr<RemoteExecutor>>
connect(std::unique_ptr<Transport> ToExecutor, const SessionOptions &Options) {
  Expected<std::unique_ptr<Session>> New = Session::create(
      {.Frames = std::move(ToExecutor)}, Options, {}, Purpose::JIT);
  if (!New)
    return New.takeError();
  if (Error Err = (*New)->handshake())
    return Err;
  return Session::toRemoteExecutor(std::move(*New));
}

} // namespace outboard
