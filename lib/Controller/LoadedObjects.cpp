//===- LoadedObjects.cpp - Telling those who care what was linked ---------===//

#include "Controller/LoadedObjects.h"
#include "Protocol/Services.h"
#include "Symbolize/ToolFormats.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace outboard {

Expected<LoadedObjects::Key> LoadedObjects::add(LoadedObject Object) {
  Expected<std::string> Lines = WantsPerfMap ? perfMapOf(Object) : "";
  if (!Lines)
    return createFileError(Object.Name, Lines.takeError());
  Expected<std::string> Image =
      WantsDebugger
          ? debuggerImageOf(
                Object,
                First.setup().number(service::ThreadLocalBlockKey).value_or(0))
          : "";
  if (!Image)
    return createFileError(Object.Name, Image.takeError());

  Key Added{Symbols.add(std::move(Object)), Contents.note()};
  auto TellTools = [&]() -> Error {
    if (WantsPerfMap)
      if (Error Err = Contents.add<service::AppendToPerfMapSignature>(
              {Added.PerfLines = Contents.newKey(), "names for perf"},
              service::AppendToPerfMap, *Lines))
        return Err;
    if (!WantsDebugger)
      return Error::success();
    return Contents.add<service::AddDebugObjectSignature>(
        {Added.DebugObject = Contents.newKey(), "an object for the debugger"},
        service::AddDebugObject, Added.Symbols, StringRef(*Image));
  };
  if (Error Err = TellTools()) {
    remove(Added);
    return Err;
  }
  return Added;
}

void LoadedObjects::remove(const Key &Object) {
  // A checkpoint that still has the code may yet crash in it.
  Contents.forget({Object.Listing, Resources::lease([this, Object] {
                     Symbols.remove(Object.Symbols);
                   })});
  if (Object.PerfLines)
    Contents.forget({Object.PerfLines});
  if (!Object.DebugObject)
    return;
  // The debugger must have taken its breakpoints out before the memory goes.
  auto Removed = std::make_shared<std::promise<void>>();
  Contents.removeAsync<service::RemoveDebugObjectSignature>(
      {{Object.DebugObject}}, service::RemoveDebugObject,
      [Removed](Error Err) {
        consumeError(std::move(Err));
        Removed->set_value();
      },
      Object.Symbols);
  Removed->get_future().wait();
}

Error LoadedObjects::awaitDebugger() {
  if (!WantsDebugger)
    return Error::success();
  std::lock_guard Lock(WaitMutex);
  if (std::exchange(HasWaited, true))
    return Error::success();
  if (Error Err = Contents.add<void()>(
          {Contents.newKey(), "leave for a debugger"}, service::AllowDebugger))
    return Err;

  First.monitor().stopClock();

  std::string Node = Handle.node();
  errs() << formatv("outboard: executor pid {0}{1} is waiting for a debugger: "
                    "gdb -p {0}\n",
                    Handle.pid().value_or(0), Node.empty() ? "" : " on " + Node)
                .str();
  Error Err =
      Contents.add<service::AwaitDebuggerSignature>({}, service::AwaitDebugger);
  First.monitor().restartClock();
  return Err;
}

} // namespace outboard
