//===- LinkingLayer.h - An object layer for an executor ---------*- C++ -*-===//

#ifndef OUTBOARD_ORC_LINKINGLAYER_H
#define OUTBOARD_ORC_LINKINGLAYER_H

#include "Orc/JITState.h"

#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"

namespace outboard {

/// An ObjectLinkingLayer, so an embedder may add plugins to it. It reads each
/// object with lib/Link, and leaves its memory to LinkedObjects.
class LinkingLayer final : public llvm::orc::ObjectLinkingLayer {
public:
  using Responsibility =
      std::unique_ptr<llvm::orc::MaterializationResponsibility>;

  static std::unique_ptr<LinkingLayer>
  create(std::shared_ptr<JITState> State,
         llvm::jitlink::JITLinkMemoryManager &Memory);
  ~LinkingLayer() override;

  using ObjectLinkingLayer::add;
  llvm::Error add(llvm::orc::ResourceTrackerSP Owner,
                  std::unique_ptr<llvm::MemoryBuffer> Object,
                  llvm::orc::MaterializationUnit::Interface Symbols) override;

  using ObjectLinkingLayer::emit;
  void emit(Responsibility MR,
            std::unique_ptr<llvm::MemoryBuffer> Object) override;
  /// Links a lazy module's stubs, as a part of it.
  void emitStubs(Responsibility MR, std::unique_ptr<llvm::jitlink::LinkGraph> G,
                 LinkedObjects::Ref Module, std::function<void()> OnAllocated);

private:
  class Tracker;

  LinkingLayer(std::shared_ptr<JITState> State, std::shared_ptr<Tracker> Links);

  const std::shared_ptr<JITState> State;
  Tracker &Links;
};

} // namespace outboard

#endif // OUTBOARD_ORC_LINKINGLAYER_H
