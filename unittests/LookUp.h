//===- LookUp.h - Finding a symbol, on either LLVM --------------*- C++ -*-===//

#ifndef OUTBOARD_UNITTESTS_LOOKUP_H
#define OUTBOARD_UNITTESTS_LOOKUP_H

#include "Matchers.h"
#include "outboard/RemoteExecutor.h"

#include "llvm/ExecutionEngine/Orc/Core.h"

namespace outboard::test {

/// The addresses of \p Names in a library, which may be null for the process.
/// One that is missing is zero.
inline llvm::Expected<std::vector<llvm::orc::ExecutorAddr>>
lookUpAll(llvm::orc::DylibManager &Dylibs, const char *Library,
          const llvm::orc::SymbolLookupSet &Names) {
  llvm::Expected<llvm::orc::ExecutorAddr> Handle = Dylibs.loadDylib(Library);
  if (!Handle)
    return Handle.takeError();
  std::vector<llvm::orc::ExecutorAddr> Addresses;
#if LLVM_VERSION_MAJOR >= 23
  auto Found = Dylibs.lookupSymbols(*Handle, Names);
  if (!Found)
    return Found.takeError();
  for (const auto &Address : *Found)
    Addresses.push_back(Address.value_or(llvm::orc::ExecutorAddr()));
#else
  // Twice, since this version takes a list of requests.
  auto Found = Dylibs.lookupSymbols({{*Handle, Names}, {*Handle, Names}});
  if (!Found)
    return Found.takeError();
  for (const auto &Symbol : Found->at(1))
    Addresses.push_back(Symbol ? Symbol->getAddress()
                               : llvm::orc::ExecutorAddr());
#endif
  return Addresses;
}

inline llvm::orc::ExecutorAddr lookUp(RemoteExecutor &Remote,
                                      llvm::StringRef Name,
                                      const char *Library = nullptr) {
  llvm::orc::SymbolLookupSet Names(Remote.intern(Name));
  return Must(lookUpAll(Remote.getDylibMgr(), Library, Names)).at(0);
}

} // namespace outboard::test

#endif // OUTBOARD_UNITTESTS_LOOKUP_H
