//===- LoadedObjects.cpp - Telling those who care what was linked ---------===//

#include "Controller/LoadedObjects.h"
#include "Controller/ExecutorProcess.h"
#include "Protocol/Services.h"
#include "Symbolize/ToolFormats.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace outboard {

Expected<LoadedObjects::Key> LoadedObjects::add(LoadedObject Object) {
  if (WantsPerfMap) {
    Expected<std::string> Lines = perfMapOf(Object);
    if (!Lines)
      return createFileError(Object.Name, Lines.takeError());
    if (Error Err = Process.call<service::AppendToPerfMapSignature>(
            service::AppendToPerfMap, *Lines))
      return Err;
  }
  if (!WantsDebugger)
    return Symbols.add(std::move(Object));

  Expected<std::string> Image = debuggerImageOf(Object);
  if (!Image)
    return createFileError(Object.Name, Image.takeError());
  Key Added = Symbols.add(std::move(Object));
  if (Error Err = Process.call<service::AddDebugObjectSignature>(
          service::AddDebugObject, Added, StringRef(*Image))) {
    Symbols.remove(Added);
    return Err;
  }
  return Added;
}

void LoadedObjects::remove(Key Object) {
  Symbols.remove(Object);
  // This fails only if the executor is gone, and the debugger's list with it.
  if (WantsDebugger)
    consumeError(Process.call<service::RemoveDebugObjectSignature>(
        service::RemoveDebugObject, Object));
}

Error LoadedObjects::awaitDebugger() {
  if (!WantsDebugger)
    return Error::success();
  std::lock_guard Lock(WaitMutex);
  if (std::exchange(HasWaited, true))
    return Error::success();
  if (Error Err = Process.call<void()>(service::AllowDebugger))
    return Err;

  Process.monitor().stopClock();

  std::string Node = Handle.node();
  errs() << formatv("outboard: executor pid {0}{1} is waiting for a debugger: "
                    "gdb -p {0}\n",
                    Handle.pid().value_or(0), Node.empty() ? "" : " on " + Node)
                .str();
  Error Err =
      Process.call<service::AwaitDebuggerSignature>(service::AwaitDebugger);
  Process.monitor().restartClock();
  return Err;
}

} // namespace outboard
