//===- LinkFailed.h - Why a lookup's code could not be linked ---*- C++ -*-===//

#ifndef OUTBOARD_LINKFAILED_H
#define OUTBOARD_LINKFAILED_H

#include "llvm/ExecutionEngine/Orc/Core.h"

namespace outboard {

/// What a lookup or initialize() needed could not be linked. The message is the
/// command line's: the symbols, who refers to them, and a suggestion. Define
/// what is missing, and try again.
///
/// It is also the error that ORC would have given, with the same symbols.
class LinkFailed
    : public llvm::ErrorInfo<LinkFailed, llvm::orc::FailedToMaterialize> {
public:
  static char ID;

  LinkFailed(std::shared_ptr<llvm::orc::SymbolStringPool> Names,
             const llvm::orc::SymbolDependenceMap &Symbols, std::string Why)
      : ErrorInfo(std::move(Names),
                  std::make_shared<llvm::orc::SymbolDependenceMap>(Symbols)),
        Why(std::move(Why)) {}

  void log(llvm::raw_ostream &OS) const override { OS << Why; }

private:
  std::string Why;
};

} // namespace outboard

#endif // OUTBOARD_LINKFAILED_H
