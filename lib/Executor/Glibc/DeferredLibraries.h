//===- DeferredLibraries.h - Libraries whose constructors wait --*- C++ -*-===//
///
/// \file
/// A program's libraries must be loaded before it can be linked, since it needs
/// their addresses. But their constructors may call the program, and belong
/// after its .preinit_array; and dlopen has no way to load without running
/// them.
///
/// So before the first of them is due, their dynamic sections are edited to say
/// that there are none. They are run later from here, in the loader's order,
/// with the program's arguments and without the loader's lock, as at a native
/// start. Destructors are taken over too: exit would otherwise run a library's
/// static destructors before its destructor functions, not after.
///
/// Assumes that the loader relocates every library before it initialises any,
/// honours DF_1_INITFIRST, reads DT_INIT_ARRAY only when it is due, and orders
/// libraries as defer() does. test/program/shared-libraries.test checks it.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_EXECUTOR_GLIBC_DEFERREDLIBRARIES_H
#define OUTBOARD_EXECUTOR_GLIBC_DEFERREDLIBRARIES_H

#include "Executor/Glibc/LoadedLibrary.h"

namespace outboard {

class DeferredLibraries {
public:
  /// A library that may be closed must keep its destructors.
  enum class Scope { Constructors, ConstructorsAndDestructors };

  /// Libraries is in load order. They are relocated, and none is initialised.
  void defer(llvm::ArrayRef<LoadedLibrary> Libraries,
             Scope What = Scope::ConstructorsAndDestructors);

  void construct(int Argc, char **Argv, char **Environment) const;
  void destruct() const;

private:
  using Constructor = void(int, char **, char **);
  using Destructor = void();

  void deferOne(const LoadedLibrary &Library, Scope What);

  std::vector<Constructor *> Constructors;
  /// Last first.
  std::vector<Destructor *> Destructors;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_GLIBC_DEFERREDLIBRARIES_H
