//===- BufferMapping.cpp - A buffer's pages in the executor ---------------===//

#include "Orc/BufferMapping.h"
#include "Protocol/Services.h"
#include "Support/Error.h"
#include "Support/Units.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

uint64_t BufferMapping::wholePages(Session &TheSession, uint64_t Size) {
  // A size that rounding would wrap is left to be refused.
  return std::max(alignTo(std::max<uint64_t>(Size, 1),
                          TheSession.launched().setup().PageSize),
                  Size);
}

Expected<std::unique_ptr<BufferMapping>>
BufferMapping::create(std::shared_ptr<Session> TheSession, uint64_t Size,
                      Mapper Map) {
  if (TheSession->isInherited())
    return make_error<SessionEnded>(inheritedOutcome());
  auto New = std::make_unique<BufferMapping>();
  New->TheSession = TheSession;
  New->Size = Size;

  ZoneAllocator &Zone = TheSession->zone();
  Range Place(ExecutorAddr(), wholePages(*TheSession, Size));
  bool IsInZone = Zone.isOpen();
  if (IsInZone) {
    std::optional<Range> Room =
        Zone.allocate(Place.size(), TheSession->launched().setup().PageSize);
    if (!Room)
      return makeError("the executor has no room for a buffer of " +
                       formatSize(Size));
    Place = *Room;
    New->Resource = {TheSession->resources().newKey(),
                     Resources::lease([&Zone, Place] { Zone.free(Place); })};
  }
  if (Error Err =
          Map({New->Resource.Which, "a buffer"}, Place).moveInto(New->Start))
    return Err;
  // The first checkpoint may have been taken just before, and would lack it.
  if (!IsInZone && Zone.isOpen())
    return create(std::move(TheSession), Size, Map);
  return New;
}

BufferMapping::~BufferMapping() {
  if (!Start)
    return;
  std::vector<Resources::Removal> Old;
  Old.push_back(std::move(Resource));
  TheSession->resources().removeAsync<service::DetachBufferSignature>(
      std::move(Old), service::DetachBuffer, consumeError, Start);
}

} // namespace outboard
