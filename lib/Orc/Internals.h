//===- Internals.h - What is assumed of ORC's inner workings ----*- C++ -*-===//
///
/// \file
/// What Outboard relies on that ORC and JITLink don't promise.
/// unittests/Orc/InternalsTest.cpp checks the first four of these, and the
/// tests in test/embedding the rest.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_ORC_INTERNALS_H
#define OUTBOARD_ORC_INTERNALS_H

#include "llvm/ExecutionEngine/JITLink/JITLink.h"
#include "llvm/ExecutionEngine/Orc/Core.h"
#include "llvm/ExecutionEngine/Orc/IndirectionUtils.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/ExecutionEngine/Orc/ObjectTransformLayer.h"

namespace outboard {

/// Whether \p Lazy is the JITDylib that a lazy module's code moves to, on first
/// use, from \p Origin; or with none given, from any. Assumes that ORC names it
/// after the other.
bool holdsLazyCode(const llvm::orc::JITDylib &Lazy,
                   const llvm::orc::JITDylib *Origin = nullptr);

/// ORC ends a session by freeing all the code and only then disconnecting,
/// which would crash any thread that is still in it. This disconnects first.
/// Create it after the linking layer, with a JITDylib that is never removed by
/// itself.
///
/// Assumes that the last resource manager to register is the first to hear of a
/// removal, and that by then every JITDylib has been struck off.
class EarlyDisconnect final : llvm::orc::ResourceManager {
public:
  explicit EarlyDisconnect(llvm::orc::JITDylib &Sentinel);

private:
  llvm::Error handleRemoveResources(llvm::orc::JITDylib &,
                                    llvm::orc::ResourceKey) override;
  void handleTransferResources(llvm::orc::JITDylib &, llvm::orc::ResourceKey,
                               llvm::orc::ResourceKey) override {}

  llvm::orc::ExecutionSession &ES;
  const std::string SentinelName;
};

/// A reference to a tracker that is dropped under the session's lock.
///
/// ORC lists trackers by plain pointers, and strikes one off only after its
/// last reference has gone. A thread that clears the JITDylib in between takes
/// a new reference, and the tracker is freed twice. A link may well have the
/// last one, and end on a hidden thread just as its caller destroys the JIT. So
/// one of these outlasts each step that may end a link.
class HeldTracker {
public:
  HeldTracker() = default;
  explicit HeldTracker(llvm::orc::MaterializationResponsibility &MR);
  HeldTracker(HeldTracker &&) = default;
  HeldTracker &operator=(HeldTracker Other) {
    Tracker.swap(Other.Tracker);
    return *this;
  }
  ~HeldTracker();

  const llvm::orc::ResourceTrackerSP &get() const { return Tracker; }
  llvm::orc::ResourceTracker *operator->() const { return Tracker.get(); }

private:
  llvm::orc::ResourceTrackerSP Tracker;
};

/// Runs it and destroys it, with its tracker held. Assumes the private members
/// of a MaterializationTask.
void runTask(std::unique_ptr<llvm::orc::Task> Work);

/// Has \p Action run as soon as a lazy JIT begins to be destroyed, while its
/// layers are still whole, and perhaps again later. Assumes that the stubs
/// managers that \p Make gives, and \p Make itself, are the first of it to go.
/// From LLVM 23, the session ends before any of them does.
using StubsManagerFactory =
    std::function<std::unique_ptr<llvm::orc::IndirectStubsManager>()>;
StubsManagerFactory withDestructionHook(StubsManagerFactory Make,
                                        std::function<void()> Action);

/// Where a graph of stubs keeps their pointers.
constexpr llvm::StringRef StubPointerSection = "__orc_stub_ptrs";

/// Whether \p G is one in which ORC makes stubs, and so whether its writable
/// data is their pointers. Assumes that EPCIndirectionUtils makes a nameless
/// graph with code and data, and that JITLinkRedirectableSymbolManager names
/// its section. unittests/Orc/CheckpointTest.cpp checks both.
bool holdsStubs(llvm::jitlink::LinkGraph &G);

/// Keeps JITLink from taking a graph's .eh_frame apart, as it would to drop the
/// records of dead functions, until revealEHFrame() is called after pruning.
/// Assumes that JITLink knows the section only by its name.
void hideEHFrame(llvm::jitlink::LinkGraph &G);
void revealEHFrame(llvm::jitlink::LinkGraph &G);

/// Adds a pass ahead of JITLink's own. Assumes that those are in the list
/// before any plugin sees it.
void addPassFirst(llvm::jitlink::LinkGraphPassList &Passes,
                  llvm::jitlink::LinkGraphPassFunction Pass);

/// Has JITLink make stubs only for the calls that ask for one. Assumes that it
/// makes the others only for external symbols that are marked callable.
void forbidImplicitStubs(llvm::jitlink::LinkGraph &G);

/// Changes what an external symbol has resolved to. Assumes that nothing has
/// copied the address before the pre-fixup passes.
inline void rebindExternal(llvm::jitlink::Symbol &External,
                           llvm::orc::ExecutorAddr To) {
  External.getAddressable().setAddress(To);
}

/// Whether an object of this name came from an archive. Assumes that ORC names
/// a member like libm.a[3](sin.o).
inline bool isArchiveMember(llvm::StringRef Name) {
  return Name.ends_with(")") && Name.contains("](");
}

/// Such a name. \p Member has its parentheses.
inline std::string memberName(llvm::StringRef Archive, uint64_t Number,
                              llvm::StringRef Member) {
  return (Archive + "[" + llvm::Twine(Number) + "]" + Member).str();
}

inline llvm::orc::JITDylibSearchOrder linkOrderOf(llvm::orc::JITDylib &JD) {
  return JD.withLinkOrderDo([](const auto &Order) { return Order; });
}

/// Whether \p JD hasn't been removed. Assumes that only then is there an order.
bool isOpen(llvm::orc::JITDylib &JD);

/// \name A JITDylib's symbol table
/// ORC offers no look at it that runs no generator, and no way to take back a
/// failure short of removing a whole tracker. These assume its private members.
/// @{
struct SymbolEntry {
  bool isReady() const { return State == llvm::orc::SymbolState::Ready; }
  bool hasFailed() const { return Value.getFlags().hasError(); }

  llvm::orc::ExecutorSymbolDef Value;
  llvm::orc::SymbolState State;
};
std::optional<SymbolEntry> peek(llvm::orc::JITDylib &JD,
                                const llvm::orc::SymbolStringPtr &Name);

/// These two need the session's lock.
llvm::orc::SymbolNameVector namesIn(llvm::orc::JITDylib &JD);
/// Of the unit that would define \p Name, or nothing if that has begun.
std::string unitNameOf(llvm::orc::JITDylib &JD,
                       const llvm::orc::SymbolStringPtr &Name);

/// Has each lookup that is waiting for one of \p Symbols pass its error, if it
/// comes to one, through \p Map. Assumes that nothing takes a lookup's handler
/// while a symbol still lists the lookup.
void mapFailures(llvm::orc::JITDylib &JD,
                 const llvm::orc::SymbolFlagsMap &Symbols,
                 const std::function<llvm::Error(llvm::Error)> &Map);

/// Each of \p Symbols must be ready or have failed.
void undefine(llvm::orc::ResourceTracker &Owner,
              const llvm::orc::SymbolFlagsMap &Symbols);

/// Has a weak symbol that a link has claimed go with \p Owner's others.
void track(llvm::orc::ResourceTracker &Owner,
           const llvm::orc::SymbolStringPtr &Name);
/// @}

/// Leaves \p ES with none. Assumes its private member.
llvm::orc::ExecutionSession::ErrorReporter
takeErrorReporter(llvm::orc::ExecutionSession &ES);

/// \name An LLJIT's outermost layers
/// A platform hears only of what ORC's own reading finds in an input, and of an
/// input with no symbols not at all. So Outboard takes add() over, in layers
/// that the builder has no say in. These assume LLJIT's private members.
/// @{
std::unique_ptr<llvm::orc::IRTransformLayer> &
outerIRLayer(llvm::orc::LLJIT &JIT);
std::unique_ptr<llvm::orc::CompileOnDemandLayer> &
lazyLayer(llvm::orc::LLLazyJIT &JIT);
llvm::orc::IRLayer &partitionLayer(llvm::orc::LLLazyJIT &JIT);

/// The compile layer refers to this one, so it is replaced where it stands, by
/// a subclass that is made from a copy of it.
template <typename Subclass>
void replaceObjectTransformLayer(llvm::orc::LLJIT &JIT) {
  llvm::orc::ObjectTransformLayer *Place = &JIT.getObjTransformLayer();
  static_assert(sizeof(Subclass) == sizeof(*Place));
  llvm::orc::ObjectTransformLayer Copy = *Place;
  std::destroy_at(Place);
  new (Place) Subclass(Copy);
}
/// @}

} // namespace outboard

#endif // OUTBOARD_ORC_INTERNALS_H
