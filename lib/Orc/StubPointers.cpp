//===- StubPointers.cpp - The writes that don't roll back -----------------===//

#include "Orc/StubPointers.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

void StubPointers::addTable(ExecutorAddrRange New) {
  std::lock_guard Lock(Mutex);
  Tables[New.Start].End = New.End;
  HasAny = true;
}

void StubPointers::removeTable(Address Start) {
  std::lock_guard Lock(Mutex);
  auto Old = Tables.extract(Start);
  if (!Old)
    return;
  for (Resources::Key Write : make_second_range(Old.mapped().SingleWrites))
    Contents.forget({Write});
  for (Resources::Key Write : Old.mapped().Batches)
    Contents.forget({Write});
}

StubPointers::Table *StubPointers::find(Address Pointer) {
  auto After = Tables.upper_bound(Pointer);
  if (After == Tables.begin() || std::prev(After)->second.End <= Pointer)
    return nullptr;
  return &std::prev(After)->second;
}

bool StubPointers::holds(Address First, Address Last) {
  if (!HasAny)
    return false;
  std::lock_guard Lock(Mutex);
  return find(First) && find(Last);
}

void StubPointers::written(Address First, size_t Count, Resources::Key Write) {
  std::lock_guard Lock(Mutex);
  Table *Home = find(First);
  if (!Home)
    Contents.forget({Write});
  else if (Count == 1)
    Contents.forget({std::exchange(Home->SingleWrites[First], Write)});
  else
    Home->Batches.push_back(Write);
}

} // namespace outboard
