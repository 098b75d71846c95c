//===- LoadedObjects.cpp - Telling those who care what was linked ---------===//

#include "Controller/LoadedObjects.h"
#include "Controller/Session.h"
#include "Protocol/Services.h"
#include "Symbolize/ToolFormats.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace outboard {

Expected<LoadedObjects::Key> LoadedObjects::add(LoadedObject Object) {
  if (TheSession.options().PerfMap) {
    Expected<std::string> Lines = perfMapOf(Object);
    if (!Lines)
      return createFileError(Object.Name, Lines.takeError());
    if (Error Err = TheSession.call<service::AppendToPerfMapSignature>(
            service::AppendToPerfMap, *Lines))
      return Err;
  }
  if (!TheSession.options().WaitForDebugger)
    return TheSession.symbolizer().add(std::move(Object));

  Expected<std::string> Image = debuggerImageOf(Object);
  if (!Image)
    return createFileError(Object.Name, Image.takeError());
  Key Added = TheSession.symbolizer().add(std::move(Object));
  if (Error Err = TheSession.call<service::AddDebugObjectSignature>(
          service::AddDebugObject, Added, StringRef(*Image))) {
    TheSession.symbolizer().remove(Added);
    return Err;
  }
  return Added;
}

void LoadedObjects::remove(Key Object) {
  TheSession.symbolizer().remove(Object);
  // This fails only if the executor is gone, and the debugger's list with it.
  if (TheSession.options().WaitForDebugger)
    consumeError(TheSession.call<service::RemoveDebugObjectSignature>(
        service::RemoveDebugObject, Object));
}

Error LoadedObjects::awaitDebugger() {
  if (!TheSession.options().WaitForDebugger)
    return Error::success();
  std::lock_guard Lock(WaitMutex);
  if (std::exchange(HasWaited, true))
    return Error::success();
  if (Error Err = TheSession.call<void()>(service::AllowDebugger))
    return Err;

  TheSession.lifecycle().stopClock();
  ExecutorHandle Handle = TheSession.handle();
  std::string Node = Handle.node();
  errs() << formatv("outboard: executor pid {0}{1} is waiting for a debugger: "
                    "gdb -p {0}\n",
                    Handle.pid().value_or(0), Node.empty() ? "" : " on " + Node)
                .str();
  Error Err =
      TheSession.call<service::AwaitDebuggerSignature>(service::AwaitDebugger);
  TheSession.lifecycle().restartClock();
  return Err;
}

} // namespace outboard
