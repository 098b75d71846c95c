//===- LazyLayer.h - A module whose functions wait --------------*- C++ -*-===//
///
/// \file
/// ORC's layer puts all lazy code into one hidden JITDylib and one table of
/// stubs, where no tracker reaches. Here each module has a JITDylib of its own
/// for its bodies, and its stubs are an object like any other; all of it is one
/// LinkedObject, and goes together.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_ORC_LAZYLAYER_H
#define OUTBOARD_ORC_LAZYLAYER_H

#include "Orc/JITState.h"

namespace outboard {

/// The way from a stub's first call to the controller. Thread-safe.
class Trampolines {
public:
  using Address = llvm::orc::ExecutorAddr;

  /// One that leads to the body of \p Name in \p Module. \p OnCompiled gets it.
  virtual llvm::Expected<Address>
  make(const LinkedObjects::Ref &Module, llvm::orc::SymbolStringPtr Name,
       llvm::unique_function<llvm::Error(Address)> OnCompiled) = 0;
  /// Compiles that function, as its first call would. Gives null if it can't.
  virtual Address follow(Address Trampoline) = 0;
  /// They are used again once the result has gone, and no checkpoint has them.
  virtual std::shared_ptr<void> lease(std::vector<Address> Taken) = 0;

protected:
  ~Trampolines() = default;
};

/// Puts Outboard's layer in place of the one that \p JIT was made with.
void installLazyLayer(llvm::orc::LLLazyJIT &JIT, JITState &State,
                      llvm::orc::LazyCallThroughManager &Calls,
                      Trampolines &Ways);

} // namespace outboard

#endif // OUTBOARD_ORC_LAZYLAYER_H
