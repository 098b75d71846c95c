//===- LazyLibrary.h - A shared library opened on first use -----*- C++ -*-===//
///
/// \file
/// Linking libssl would add milliseconds to the start of every local run, and
/// linking either it or libzstd would offer their symbols to JIT'd programs.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_SYSTEM_LAZYLIBRARY_H
#define OUTBOARD_SYSTEM_LAZYLIBRARY_H

#include <dlfcn.h>
#include <string>

namespace outboard {

/// The base of a table of functions. The library is never closed.
class LazyLibrary {
public:
  /// Why the table can't be used, or empty.
  const std::string &problem() const { return Problem; }

protected:
  explicit LazyLibrary(const char *Name)
      : Handle(::dlopen(Name, RTLD_NOW | RTLD_LOCAL)) {
    if (!Handle)
      Problem = ::dlerror();
  }

  void *findOptional(const char *Symbol) const {
    return Handle ? ::dlsym(Handle, Symbol) : nullptr;
  }
  void *find(const char *Symbol) {
    void *Address = findOptional(Symbol);
    if (Handle && !Address)
      Problem = ::dlerror();
    return Address;
  }

private:
  void *Handle;
  std::string Problem;
};

} // namespace outboard

/// Declares a member of the table, named and typed as in the library's header.
#define OUTBOARD_LATE_FUNCTION(Name)                                           \
  decltype(::Name) *const Name =                                               \
      reinterpret_cast<decltype(::Name) *>(find(#Name))

#endif // OUTBOARD_SYSTEM_LAZYLIBRARY_H
