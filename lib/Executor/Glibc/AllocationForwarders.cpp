//===- AllocationForwarders.cpp - new and delete --------------------------===//
///
/// \file
/// These come first in the loader's search, as a native program's own would.
/// Each passes its call on to the program's replacement, or else to libstdc++.
/// See Executor/Glibc/Overrides.h.
///
/// Assumes that libstdc++ calls its own operators through the loader.
/// test/program/replacements.test checks it.
///
//===----------------------------------------------------------------------===//

#include "Executor/Glibc/Overrides.h"

#include <cstdlib>
#include <dlfcn.h>
#include <new>

using namespace outboard;

namespace {
/// What one operator forwards to, before and after the program has begun.
class NextOperator {
public:
  explicit constexpr NextOperator(const char *Name) : Name(Name) {}

  template <typename Result, typename... Ts> Result call(Ts... Arguments) {
    std::atomic<void *> &Known = Addresses[Overrides::areActive()];
    void *Address = Known.load(std::memory_order_relaxed);
    if (!Address)
      Known = Address = find();
    return reinterpret_cast<Result (*)(Ts...)>(Address)(Arguments...);
  }

private:
  [[gnu::noinline]] void *find() const {
    void *Replacement = Overrides::findActive(Name);
    return Replacement ? Replacement : ::dlsym(RTLD_NEXT, Name);
  }

  const char *Name;
  std::atomic<void *> Addresses[2] = {};
};

using Alignment = std::align_val_t;
using NoThrow = const std::nothrow_t &;
} // namespace

// While the executor exits, it takes memory from libc and gives none back. They
// are weak so that a sanitizer's own operators win.
// NOLINTBEGIN(bugprone-macro-parentheses): they are declarations.
#define FORWARD_NEW(Operator, Name, Parameters, Exceptions, ...)               \
  [[gnu::weak]] void *operator Operator Parameters Exceptions {                \
    static constinit NextOperator Next(Name);                                  \
    return Overrides::isExecutorExiting() ? std::malloc(Size)                  \
                                          : Next.call<void *>(__VA_ARGS__);    \
  }
#define FORWARD_DELETE(Operator, Name, Parameters, ...)                        \
  [[gnu::weak]] void operator Operator Parameters noexcept {                   \
    static constinit NextOperator Next(Name);                                  \
    if (!Overrides::isExecutorExiting())                                       \
      Next.call<void>(__VA_ARGS__);                                            \
  }

// NOLINTEND(bugprone-macro-parentheses)

#define FORWARD_ALL(New, NewName, Delete, DeleteName)                          \
  FORWARD_NEW(New, NewName "m", (size_t Size), , Size)                         \
  FORWARD_NEW(New, NewName "mRKSt9nothrow_t", (size_t Size, NoThrow Tag),      \
              noexcept, Size, &Tag)                                            \
  FORWARD_NEW(New, NewName "mSt11align_val_t", (size_t Size, Alignment To), ,  \
              Size, To)                                                        \
  FORWARD_NEW(New, NewName "mSt11align_val_tRKSt9nothrow_t",                   \
              (size_t Size, Alignment To, NoThrow Tag), noexcept, Size, To,    \
              &Tag)                                                            \
  FORWARD_DELETE(Delete, DeleteName "Pv", (void *Block), Block)                \
  FORWARD_DELETE(Delete, DeleteName "Pvm", (void *Block, size_t Size), Block,  \
                 Size)                                                         \
  FORWARD_DELETE(Delete, DeleteName "PvRKSt9nothrow_t",                        \
                 (void *Block, NoThrow Tag), Block, &Tag)                      \
  FORWARD_DELETE(Delete, DeleteName "PvSt11align_val_t",                       \
                 (void *Block, Alignment To), Block, To)                       \
  FORWARD_DELETE(Delete, DeleteName "PvmSt11align_val_t",                      \
                 (void *Block, size_t Size, Alignment To), Block, Size, To)    \
  FORWARD_DELETE(Delete, DeleteName "PvSt11align_val_tRKSt9nothrow_t",         \
                 (void *Block, Alignment To, NoThrow Tag), Block, To, &Tag)

FORWARD_ALL(new, "_Znw", delete, "_Zdl")
FORWARD_ALL(new[], "_Zna", delete[], "_Zda")
