//===- LLJIT.h - An LLJIT whose code runs in an executor --------*- C++ -*-===//

#ifndef OUTBOARD_LLJIT_H
#define OUTBOARD_LLJIT_H

#include "outboard/Call.h"
#include "outboard/LinkFailed.h"

#include "llvm/ExecutionEngine/Orc/LLJIT.h"

namespace outboard {

/// Has \p Builder create a JIT whose code runs in \p Remote, which must be
/// Outboard's own executor. No ORC runtime is needed. Call it once for a
/// builder, on one thread; the JIT is as thread-safe as any LLJIT.
///
///  - initialize() runs the constructors that have yet to run, in the JITDylib
///    and those that it links against. deinitialize() runs their exit handlers
///    and destructors, sparing a JITDylib that another initialised one needs.
///  - Removing a ResourceTracker frees its memory, thread-local variables and
///    unwind tables, once no other code needs them. Its exit handlers and
///    destructors are dropped, not run.
///  - A lookup or an initialize() whose link fails gives LinkFailed.
///  - Destroying the JIT ends the session, and reports nothing about how the
///    executor ended: its handle knows.
///
/// This sets the builder's ExecutionSession, object linking layer and platform.
/// Code is compiled for the executor's triple and processor. A
/// JITTargetMachineBuilder that is already set is kept, but made to give
/// position-independent code with native thread-local storage. To compile on
/// several threads, set SessionOptions::MakeDispatcher.
llvm::Error configure(llvm::orc::LLJITBuilder &Builder,
                      std::unique_ptr<RemoteExecutor> Remote);

/// The same, for lazy compilation. If a function fails to compile when it is
/// first called, the call goes to the LazyCompileFailureAddr that was set
/// before this; with none, the session ends in a LinkError. This also sets
/// the NotifyCreated callback, which goes on to one that was set before.
llvm::Error configure(llvm::orc::LLLazyJITBuilder &Builder,
                      std::unique_ptr<RemoteExecutor> Remote);

namespace detail {
inline llvm::Expected<RemoteExecutor &> executorOf(llvm::orc::LLJIT &JIT) {
  return asRemoteExecutor(
      JIT.getExecutionSession().getExecutorProcessControl());
}
llvm::Expected<llvm::orc::ExecutorAddr> lookup(llvm::orc::LLJIT &JIT,
                                               llvm::StringRef Name);
llvm::Error define(llvm::orc::LLJIT &JIT, llvm::StringRef Name,
                   llvm::Expected<llvm::orc::ExecutorAddr> Function);
} // namespace detail

/// \name For a JIT that came from configure()
/// Any thread may call these. Given another JIT, lookup() and expose() fail,
/// and executorOf() is a fatal error.
/// @{

/// The executor, which lives as long as \p JIT.
inline RemoteExecutor &executorOf(llvm::orc::LLJIT &JIT) {
  llvm::Expected<RemoteExecutor &> Remote = detail::executorOf(JIT);
  if (!Remote)
    llvm::reportFatalUsageError(Remote.takeError());
  return *Remote;
}

/// Finds a C function in the main JITDylib, and compiles it if need be.
template <typename Signature>
llvm::Expected<RemoteFunction<Signature>> lookup(llvm::orc::LLJIT &JIT,
                                                 llvm::StringRef Name) {
  llvm::Expected<llvm::orc::ExecutorAddr> Address = detail::lookup(JIT, Name);
  if (!Address)
    return Address.takeError();
  return RemoteFunction<Signature>(executorOf(JIT), *Address);
}
llvm::Expected<DynamicFunction>
lookup(llvm::orc::LLJIT &JIT, llvm::StringRef Name, CSignature Signature);

/// Defines \p Name, in the main JITDylib, as a C function that calls \p Callee
/// in this process. See expose() in Call.h.
template <typename Fn>
llvm::Error expose(llvm::orc::LLJIT &JIT, llvm::StringRef Name, Fn Callee,
                   RunOn Thread = RunOn::Dispatcher) {
  llvm::Expected<RemoteExecutor &> Remote = detail::executorOf(JIT);
  if (!Remote)
    return Remote.takeError();
  return detail::define(JIT, Name, expose(*Remote, std::move(Callee), Thread));
}
llvm::Error expose(llvm::orc::LLJIT &JIT, llvm::StringRef Name,
                   CSignature Signature, DynamicCallee Callee,
                   RunOn Thread = RunOn::Dispatcher);
/// @}

} // namespace outboard

#endif // OUTBOARD_LLJIT_H
