//===- ThreadLocals.cpp - Thread-local storage for a JIT ------------------===//

#include "Executor/JIT/ThreadLocals.h"
#include "Executor/Glibc/Shim.h"
#include "Support/Error.h"

#include "llvm/Support/Alignment.h"

#include <unistd.h>

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

static void initialize(char *ThreadPointer,
                       const ThreadLocals::VariableBlock &Which) {
  char *Start = ThreadPointer + Which.Place.Offset;
  char *Zeros = copy(Which.Image, Start), *End = Start + Which.Place.Size;
  // A large array stays out of memory in the threads that never use it.
  static const uint64_t Page = ::getpagesize();
  char *FirstPage = reinterpret_cast<char *>(alignAddr(Zeros, Align(Page)));
  if (End - FirstPage >= int64_t(16 * Page)) {
    uint64_t Pages = alignDown(End - FirstPage, Page);
    if (::madvise(FirstPage, Pages, MADV_DONTNEED) == 0) {
      std::fill(Zeros, FirstPage, 0);
      Zeros = FirstPage + Pages;
    }
  }
  std::fill(Zeros, End, 0);
}

void ThreadLocals::threadJoined(char *ThreadPointer) {
  std::lock_guard Lock(Mutex);
  ThreadPointers.insert(ThreadPointer);
  for (const auto &[Key, Each] : Blocks)
    initialize(ThreadPointer, Each);
}

void ThreadLocals::threadLeft(char *ThreadPointer) {
  std::lock_guard Lock(Mutex);
  ThreadPointers.erase(ThreadPointer);
}

void ThreadLocals::afterFork(bool IsChild) {
  if (IsChild)
    ThreadPointers = {static_cast<char *>(__builtin_thread_pointer())};
  Mutex.unlock();
}

ThreadLocals::AreaList ThreadLocals::listAreas() {
  return {Alignment,
          {{nearArea().Offset, nearArea().Size},
           {farArea().Offset, farArea().Size}}};
}

Error ThreadLocals::define(uint64_t Key, int64_t Offset, uint64_t Size,
                           ExecutorAddrRange Image) {
  VariableBlock New = {{Offset, Size},
                       {Image.Start.toPtr<const char *>(), Image.size()}};
  auto LiesIn = [&](Area Whole) {
    uint64_t Skip = uint64_t(New.Place.Offset) - Whole.Offset;
    return Skip < Whole.Size && New.Place.Size <= Whole.Size - Skip;
  };
  if ((!LiesIn(nearArea()) && !LiesIn(farArea())) ||
      New.Image.size() > New.Place.Size)
    return makeError("thread-local variables lie outside the area for them");
  std::lock_guard Lock(Mutex);
  Blocks[Key] = New;
  for (char *Pointer : ThreadPointers)
    initialize(Pointer, New);
  return Error::success();
}

Error ThreadLocals::undefine(uint64_t Key) {
  std::lock_guard Lock(Mutex);
  Blocks.erase(Key);
  return Error::success();
}

Expected<int64_t> ThreadLocals::findInLibrary(const std::string &Name) {
  // The loader would take any other symbol's word for it.
  bool IsThreadLocal = any_of(LoadedLibrary::all(), [&](const auto &Library) {
    return any_of(Library.findDefinitions(Name), [](const Elf64_Sym *Symbol) {
      return ELF64_ST_TYPE(Symbol->st_info) == STT_TLS;
    });
  });
  if (!IsThreadLocal)
    return makeError("'" + Name +
                     "' is not a thread-local variable of JIT'd code, or of a "
                     "library");
  Expected<int64_t> Offset = findStaticThreadLocal(Name);
  if (!Offset)
    return makeError("JIT'd code can't reach the thread-local variable '" +
                     Name +
                     "'; raise StaticTLSBytes, and load its library "
                     "through the JIT: " +
                     toString(Offset.takeError()));
  return Offset;
}

} // namespace outboard
