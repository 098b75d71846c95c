//===- StagingArea.cpp - Where a call's large arguments go ----------------===//

#include "Controller/StagingArea.h"
#include "Protocol/Signatures.h"

using namespace llvm;

namespace outboard {

StagingArea::Lease::~Lease() {
  std::lock_guard Lock(Owner.Mutex);
  Owner.IsLent = false;
  if (IsReusable && !Owner.IsClosed && name().Size <= MaxKeptStagingBytes)
    Owner.Idle = std::move(Segment);
}

std::unique_ptr<StagingArea::Lease> StagingArea::take(uint64_t Size) {
  std::lock_guard Lock(Mutex);
  if (IsLent || IsClosed)
    return nullptr;
  SharedSegment Segment = std::move(Idle);
  // Pages that are never touched cost nothing, so there is room to grow.
  if (Size <= MaxKeptStagingBytes)
    Size = PowerOf2Ceil(Size);
  if ((!Segment.base() || Segment.name().Size < Size) &&
      errorToBool(SharedSegment::create(Size).moveInto(Segment)))
    return nullptr;
  IsLent = true;
  return std::make_unique<Lease>(*this, std::move(Segment));
}

void StagingArea::close() {
  std::lock_guard Lock(Mutex);
  IsClosed = true;
  Idle = SharedSegment();
}

} // namespace outboard
