//===- LibraryBindings.h - Libraries and a JIT's symbols --------*- C++ -*-===//

#ifndef OUTBOARD_EXECUTOR_JIT_LIBRARYBINDINGS_H
#define OUTBOARD_EXECUTOR_JIT_LIBRARYBINDINGS_H

#include "Executor/Glibc/Shim.h"
#include "Executor/JIT/ControllerPeer.h"
#include "Executor/JIT/ExitHandlers.h"
#include "Protocol/BindingServices.h"

#include "llvm/ADT/StringSet.h"

#include <atomic>
#include <dlfcn.h>

namespace outboard {

/// See Protocol/BindingServices.h. A process has at most one that is enabled,
/// and never destroys it. Thread-safe.
class LibraryBindings {
public:
  using Address = llvm::orc::ExecutorAddr;

  LibraryBindings(ControllerPeer &Controller, ExitHandlers &Handlers)
      : Controller(Controller), Handlers(Handlers) {}

  void enable(uint64_t FindSymbol, uint64_t DescribeAddress,
              uint64_t SupplyImports);
  bool isEnabled() const { return Enabled == this; }

  void setPlaceholders(const std::vector<std::string> &Names);
  /// These three have the loader's own handles.
  llvm::Expected<void *> open(const std::string &Path);
  std::vector<service::Import> listImports(void *Handle);
  void construct(void *Handle);
  void exportSymbols(const std::vector<service::Export> &Symbols);

  /// The session has ended in order: runs the libraries' destructors.
  void finish();

  /// Stands in for one of service::LoaderFunctions, or else is null.
  static void *replacementFor(llvm::StringRef Name);

private:
  using SymbolMap = llvm::StringMap<uint64_t>;

  void bind(llvm::ArrayRef<LoadedLibrary> Libraries, bool MayBeClosed);
  /// An empty result if the controller is out of reach.
  template <typename Signature, typename Result, typename... Ts>
  Result ask(uint64_t Tag, const Ts &...Arguments);

  static int atExit(void (*Function)(void *), void *Argument, void *Library);
  static int atThreadExit(void (*Function)(void *), void *Argument,
                          void *Library);
  static void *openPlugin(const char *Path, int Mode);
  static void *findSymbol(void *Handle, const char *Name, void *Caller);
  static int describeAddress(const void *Pointer, Dl_info *Info);

  static inline std::atomic<LibraryBindings *> Enabled;

  ControllerPeer &Controller;
  ExitHandlers &Handlers;
  uint64_t FindSymbolTag = 0, DescribeAddressTag = 0, SupplyImportsTag = 0;
  const pthread_t ServingThread = ::pthread_self();
  void *Program = nullptr;
  std::atomic<bool> HasStartedAny{false};

  std::mutex Mutex;
  std::vector<std::string> Placeholders;
  SymbolMap Exports;
  std::map<void *, UnstartedLibrary> Unstarted;
  /// What dladdr() has pointed to.
  llvm::StringSet<> Strings;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_JIT_LIBRARYBINDINGS_H
