//===- Reoptimize.cpp - What ReOptimizeLayer needs ------------------------===//

#include "Orc/Reoptimize.h"
#include "outboard/Call.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

static constexpr StringRef ReoptimizeTag = "__orc_rt_reoptimize_tag";

Expected<ExecutorAddr> makeReoptimize(JITState &State, JITDylib &JD) {
  BackgroundWork &Work = ExecutorAccess::background(State.Remote);
  return expose(State.Remote, [&State, &Work, Name = JD.getName()](
                                  uint64_t Unit, uint32_t Version) {
    // Once the work has been stopped, the state may be gone.
    BackgroundWork::Scope Compiling(Work, /*IsNew=*/true);
    JITDylib *Home = Compiling ? State.ES.getJITDylibByName(Name) : nullptr;
    if (!Home)
      return;
    Expected<ExecutorSymbolDef> Tag =
        State.ES.lookup({{Home, JITDylibLookupFlags::MatchAllSymbols}},
                        State.ES.intern(ReoptimizeTag));
    if (!Tag)
      return State.ES.reportError(Tag.takeError());

    auto IsDone = std::make_shared<bool>();
    std::string Arguments = encodeSPS<uint64_t, uint32_t>(Unit, Version);
    State.ES.runJITDispatchHandler(
        [IsDone](WrapperBuffer) {
          BackgroundWork::update([&] { *IsDone = true; });
        },
        Tag->getAddress(),
        WrapperBuffer::copyFrom(Arguments.data(), Arguments.size()));
    Work.await([&] { return *IsDone; });
    // A branch that doesn't catch up goes on with the old code.
    consumeError(State.prepareCaller());
  });
}

namespace {
class ReoptimizeUnit final : public MaterializationUnit {
  /// Weak, so that a runtime of the user's may take their place.
  static inline const JITSymbolFlags Flags =
      JITSymbolFlags::Exported | JITSymbolFlags::Weak;

public:
  explicit ReoptimizeUnit(JITState &State)
      : MaterializationUnit({{{State.ES.intern(ReoptimizeFunction), Flags},
                              {State.ES.intern(ReoptimizeTag), Flags}},
                             nullptr}),
        State(State) {}

  StringRef getName() const override { return ReoptimizeFunction; }
  void materialize(std::unique_ptr<MaterializationResponsibility> MR) override {
    ExecutorAddr Function;
    Error Err =
        makeReoptimize(State, MR->getTargetJITDylib()).moveInto(Function);
    // Any address will do for the tag.
    SymbolMap Symbols;
    for (const SymbolStringPtr &Name : make_first_range(MR->getSymbols()))
      Symbols[Name] = {Function, Flags};
    if (!Err)
      Err = MR->notifyResolved(Symbols);
    if (!Err)
      Err = MR->notifyEmitted({});
    if (Err) {
      State.ES.reportError(std::move(Err));
      MR->failMaterialization();
    }
  }

private:
  void discard(const JITDylib &, const SymbolStringPtr &) override {}

  JITState &State;
};
} // namespace

std::unique_ptr<MaterializationUnit> makeReoptimizeUnit(JITState &State) {
  return std::make_unique<ReoptimizeUnit>(State);
}

} // namespace outboard
