//===- CallInterface.h - A signature, as libffi takes it --------*- C++ -*-===//

#ifndef OUTBOARD_EXECUTOR_JIT_CALLINTERFACE_H
#define OUTBOARD_EXECUTOR_JIT_CALLINTERFACE_H

#include "Protocol/Signatures.h"

#include "llvm/ADT/SmallVector.h"

#include <ffi.h>
#include <forward_list>

namespace outboard {

/// Never changes, so any threads may share it.
class CallInterface {
public:
  enum Use { ForCalls, ForClosure };

  /// Takes a signature from the wire.
  static llvm::Expected<std::shared_ptr<const CallInterface>>
  create(llvm::StringRef Encoded, Use Purpose);

  const CType &result() const { return Signature.Result; }
  llvm::ArrayRef<CType> parameters() const { return Signature.Parameters; }

  /// \p Arguments point to whole slots, and are left in disorder.
  void call(uint64_t Callee, void *Result,
            llvm::SmallVectorImpl<void *> &Arguments) const;
  /// For a closure. In it, a span is two parameters. libffi asks for a mutable
  /// one, but only reads it.
  ffi_cif *cif() const { return const_cast<ffi_cif *>(&CIF); }
  /// Whether, for libffi, an unused word comes before that parameter.
  bool isPadded(unsigned Index) const {
    return llvm::is_contained(Padded, Index);
  }

private:
  struct Aggregate {
    ffi_type Type;
    std::vector<ffi_type *> Elements;
  };

  bool prepare();
  bool isLastInRegisters();
  ffi_type *lower(const CType &Type);
  void lowerMember(const CType &Type, std::vector<ffi_type *> &Elements);

  CSignature Signature;
  /// The parameters that libffi is given a word at a time.
  std::vector<unsigned> Split;
  std::vector<unsigned> Padded;
  std::forward_list<Aggregate> Aggregates;
  ffi_type *ResultType = nullptr;
  std::vector<ffi_type *> Types;
  ffi_cif CIF;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_JIT_CALLINTERFACE_H
