//===- LinkingLayer.h - An object layer for an executor ---------*- C++ -*-===//

#ifndef OUTBOARD_ORC_LINKINGLAYER_H
#define OUTBOARD_ORC_LINKINGLAYER_H

#include "Orc/Initializers.h"
#include "Orc/RuntimeServices.h"

namespace llvm::orc {
class ObjectLayer;
} // namespace llvm::orc

namespace outboard {

/// An ObjectLinkingLayer, so an embedder may add plugins to it. It reads each
/// object with lib/Link, and tells \p Pending what it has linked and removed.
std::unique_ptr<llvm::orc::ObjectLayer>
createLinkingLayer(llvm::orc::ExecutionSession &ES,
                   llvm::jitlink::JITLinkMemoryManager &Memory,
                   std::shared_ptr<RuntimeServices> Services,
                   std::shared_ptr<Initializers> Pending);

} // namespace outboard

#endif // OUTBOARD_ORC_LINKINGLAYER_H
