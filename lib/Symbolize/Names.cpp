//===- Names.cpp - Demangling beyond C++ ----------------------------------===//

#include "Symbolize/Names.h"
#include "Support/Demangle.h"
#include "System/Isolated.h"

#include "llvm/Demangle/Demangle.h"

using namespace llvm;

namespace outboard {

void demangleRustAndD(ArrayRef<std::string *> Names) {
  std::vector<std::string *> Mangled;
  for (std::string *Name : Names)
    if (Name->starts_with("_R") || Name->starts_with("_D"))
      Mangled.push_back(Name);
  if (Mangled.empty())
    return;
  auto Demangled = expectedToOptional(
      runIsolated(Mangled.size(),
                  [&](size_t I) { return abbreviate(demangle(*Mangled[I])); },
                  {.Until = std::chrono::seconds(1), .ResultBytes = 64 << 20}));
  if (Demangled)
    for (auto [Name, Result] : zip_equal(Mangled, *Demangled))
      *Name = Result.value_or(*Name);
}

} // namespace outboard
