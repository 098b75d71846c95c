//===- Zone.cpp - Addresses that are the same in every fork ---------------===//

#include "Executor/JIT/Zone.h"
#include "Support/Error.h"
#include "System/Limits.h"

#include "llvm/Support/MathExtras.h"

#include <bit>
#include <sys/mman.h>
#include <unistd.h>

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

static constexpr uint64_t MaxZoneBytes = uint64_t(256) << 30;
/// Each load starts on a multiple of this, so that what a constructor maps
/// needn't be just the same each time.
static constexpr uint64_t LoadStep = 8 << 20;

Expected<Zone::Range> Zone::reserve() {
  std::lock_guard Lock(Mutex);
  for (uint64_t Size = std::bit_floor(
           std::min<uint64_t>(MaxZoneBytes, softLimit(RLIMIT_AS) / 4));
       !IsReserved && Size >= 8 * LoadStep; Size /= 2) {
    char *Base = Mapping::reserve(Size).release();
    if (!Base)
      continue;
    Whole = {ExecutorAddr::fromPtr(Base), Size};
    Controllers = {Whole.Start, Size / 2};
    ForThunks = {Controllers.End, Size / 64};
    ForLibraries = {ForThunks.End, Whole.End};
    IsReserved = true;
  }
  if (!IsReserved)
    return makeError("the executor has no address space left for checkpoints");
  return Controllers;
}

bool Zone::holds(Range Part) const {
  return IsReserved && Controllers.Start <= Part.Start &&
         Part.Start <= Part.End && Part.End <= Controllers.End;
}

void Zone::clear(Range Part) {
  std::ignore =
      ::mmap(Part.Start.toPtr<void *>(), Part.size(), PROT_NONE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
}

Expected<char *> Zone::takeForThunks(size_t Size) {
  std::lock_guard Lock(Mutex);
  char *Start = ForThunks.Start.toPtr<char *>();
  if (Size > ForThunks.size())
    return makeError("the executor has no room for more exposed functions");
  if (::mprotect(Start, Size, PROT_READ | PROT_WRITE) != 0)
    return systemError("cannot allocate memory in the executor");
  ForThunks.Start += Size;
  return Start;
}

/// Asks for ever smaller pieces, and keeps those that land above \p Floor.
static std::vector<Mapping> plugGapsAbove(ExecutorAddr Floor) {
  std::vector<Mapping> Plugs;
  for (size_t Size = MaxZoneBytes; Size >= size_t(::getpagesize());) {
    Mapping Plug = Mapping::reserve(Size);
    if (ExecutorAddr::fromPtr(Plug.base()) >= Floor)
      Plugs.push_back(std::move(Plug));
    else
      Size /= 2;
  }
  return Plugs;
}

void Zone::loadLibraries(function_ref<void()> Load) {
  std::lock_guard Lock(LoadMutex);
  Range &Left = ForLibraries;
  std::vector<Mapping> Plugs = plugGapsAbove(Left.End);
  ::munmap(Left.Start.toPtr<void *>(), Left.size());
  Load();
  while (!Left.empty() &&
         !Mapping::reserve(Left.size(), Left.Start.getValue()).release())
    Left.End -= std::min(LoadStep, Left.size());
}

bool Zone::hasLibraryEndingAt(ExecutorAddr End) const {
  return IsReserved && Whole.contains(End - 1);
}

void Zone::loadBelow(ExecutorAddr End, function_ref<void()> Load) {
  std::lock_guard Lock(LoadMutex);
  std::vector<Mapping> Plugs = plugGapsAbove(End);
  Load();
}

} // namespace outboard
