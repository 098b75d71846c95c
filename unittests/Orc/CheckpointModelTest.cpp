//===- CheckpointModelTest.cpp - Random sessions, beside a model ----------===//
///
/// \file
/// The model of a process is a plain value, and a checkpoint is a copy of it.
/// The model of the JIT is a list of units, which no restore changes.
///
//===----------------------------------------------------------------------===//

#include "Checkpoints.h"

#include "llvm/ExecutionEngine/Orc/CompileUtils.h"
#include "llvm/Support/FormatVariadic.h"

#include <list>
#include <random>

using namespace llvm;
using namespace outboard;
using namespace outboard::test;

namespace {

/// step(N) adds N to a global and, by way of an exception, to a thread-local.
constexpr char UnitSource[] = R"(
  @global{0} = global i32 {0}
  @local{0} = thread_local global i32 7
  @constructions{0} = global i32 0
  @llvm.global_ctors = appending global [1 x {{i32, ptr, ptr}]
      [{{i32, ptr, ptr} {{i32 65535, ptr @construct{0}, ptr null}]
  @_ZTIi = external constant ptr
  declare ptr @__cxa_allocate_exception(i64)
  declare void @__cxa_throw(ptr, ptr, ptr)
  declare ptr @__cxa_begin_catch(ptr)
  declare void @__cxa_end_catch()
  declare i32 @__gxx_personality_v0(...)

  define void @construct{0}() {{
    atomicrmw add ptr @constructions{0}, i32 1 monotonic
    ret void
  }
  define void @raise{0}(i32 %n) noinline uwtable {{
    %thrown = call ptr @__cxa_allocate_exception(i64 4)
    store i32 %n, ptr %thrown
    call void @__cxa_throw(ptr %thrown, ptr @_ZTIi, ptr null)
    unreachable
  }
  define i32 @step{0}(i32 %n) uwtable personality ptr @__gxx_personality_v0 {{
    invoke void @raise{0}(i32 %n) to label %missed unwind label %caught
  missed:
    ret i32 -1
  caught:
    %pad = landingpad {{ptr, i32} catch ptr @_ZTIi
    %exception = extractvalue {{ptr, i32} %pad, 0
    %payload = call ptr @__cxa_begin_catch(ptr %exception)
    %amount = load i32, ptr %payload
    call void @__cxa_end_catch()
    %global = atomicrmw add ptr @global{0}, i32 %n monotonic
    %local = atomicrmw add ptr @local{0}, i32 %amount monotonic
    %constructions = load i32, ptr @constructions{0}
    %a = mul i32 %local, 1000
    %b = mul i32 %constructions, 10000000
    %c = add i32 %a, %b
    %result = add i32 %c, %global
    ret i32 %result
  })";

struct ModelOfProcess {
  /// By unit, or by library.
  std::map<int, int> Added, Counted;
  std::set<int> Constructed;
  /// The unit whose function the heap points to.
  std::optional<int> Kept;

  int step(int Unit, int Amount) {
    int Before = std::exchange(Added[Unit], Added[Unit] + Amount);
    return Unit + Before + 1000 * (7 + Before) +
           10000000 * Constructed.contains(Unit);
  }
};

class ModelledSession {
public:
  ModelledSession(StringRef Route, unsigned Seed)
      : Real(Seed % 3 ? onRoute(Route) : withThreadPool(onRoute(Route))),
        Random(Seed) {}

  void takeStep() {
    using Step = void (ModelledSession::*)();
    constexpr std::pair<Step, int> Steps[] = {
        {&ModelledSession::add, 5},          {&ModelledSession::initialize, 3},
        {&ModelledSession::call, 8},         {&ModelledSession::keep, 2},
        {&ModelledSession::callKept, 3},     {&ModelledSession::remove, 3},
        {&ModelledSession::loadLibrary, 1},  {&ModelledSession::callLibrary, 2},
        {&ModelledSession::save, 3},         {&ModelledSession::drop, 2},
        {&ModelledSession::crash, 1},        {&ModelledSession::interrupt, 1},
        {&ModelledSession::restore, 4},      {&ModelledSession::branch, 2},
        {&ModelledSession::callInBranch, 5}, {&ModelledSession::endBranch, 1}};
    auto Weights = make_second_range(Steps);
    std::discrete_distribution<> Choose(Weights.begin(), Weights.end());
    (this->*Steps[Choose(Random)].first)();
    EXPECT_EQ(Real.Remote.handle().state(),
              IsHalted ? ExecutorState::Halted : ExecutorState::Running);
  }

private:
  struct Unit {
    int Number;
    orc::ExecutorAddr Step;
    /// Null for a lazy one, which ORC can't remove.
    orc::ResourceTrackerSP Tracker;
  };

  struct Mark {
    Checkpoint Real;
    ModelOfProcess Model;
  };

  struct Branch {
    std::unique_ptr<RemoteExecutor> Real;
    ModelOfProcess Model;
    std::vector<Unit> Units;
  };

  template <typename List> auto pick(List &From) {
    return std::next(From.begin(), From.empty() ? 0 : Random() % From.size());
  }

  /// \p Predict is called only if the call is to run.
  void expectCall(orc::ExecutorAddr Function, function_ref<int(int)> Predict) {
    int Amount = 1 + Random() % 9;
    Expected<int> Result =
        RemoteFunction<int(int)>(Real.Remote, Function)(Amount);
    if (IsHalted)
      EXPECT_TRUE(failsWith<Halted>(std::move(Result)));
    else
      EXPECT_EQ(Must(std::move(Result)), Predict(Amount));
  }

  void add() {
    Unit New{++LastUnit, {}, nullptr};
    orc::ThreadSafeModule Code = parseIR(formatv(UnitSource, New.Number));
    // ORC names a module's initializer after it.
    Code.withModuleDo([&](Module &IR) {
      IR.setModuleIdentifier("unit" + std::to_string(New.Number));
    });
    if (Random() % 2) {
      Must(Real.JIT->addLazyIRModule(std::move(Code)));
    } else {
      New.Tracker = Real.JIT->getMainJITDylib().createResourceTracker();
      Must(Real.JIT->addObjectFile(
          New.Tracker, Code.withModuleDo([&](Module &IR) {
            IR.setDataLayout(Real.JIT->getDataLayout());
            return Must(Real.JIT->getIRCompileLayer().getCompiler()(IR));
          })));
    }
    New.Step = Real.address("step" + std::to_string(New.Number));
    Units.push_back(New);
  }

  void initialize() {
    ModelOfProcess After = Model;
    for (const Unit &Each : Units)
      After.Constructed.insert(Each.Number);
    Error Err = Real.JIT->initialize(Real.JIT->getMainJITDylib());
    if (IsHalted && After.Constructed != Model.Constructed) {
      EXPECT_TRUE(failsWith<Halted>(std::move(Err)));
      return;
    }
    Must(std::move(Err));
    Model = After;
  }

  void call() {
    if (auto Which = pick(Units); Which != Units.end())
      expectCall(Which->Step,
                 [&](int N) { return Model.step(Which->Number, N); });
  }

  void keep() {
    if (auto Which = pick(Units); Which != Units.end() && !IsHalted) {
      Real.keep(Which->Step);
      Model.Kept = Which->Number;
    }
  }

  void callKept() {
    if (Model.Kept)
      expectCall(Real.address("callKept"),
                 [&](int N) { return Model.step(*Model.Kept, N); });
  }

  void remove() {
    auto Which = pick(Units);
    if (Which == Units.end() || !Which->Tracker)
      return;
    Must(Which->Tracker->remove());
    EXPECT_THAT(
        messageOf(Real.JIT->lookup("step" + std::to_string(Which->Number))),
        testing::HasSubstr("not found"));
    if (Model.Kept == Which->Number)
      Model.Kept.reset();
    Units.erase(Which);
  }

  void loadLibrary() {
    Libraries.push_back(
        lookUp(Real.Remote, "addToCount", LibraryFiles.emplace_back().path()));
  }

  void callLibrary() {
    if (auto Which = pick(Libraries); Which != Libraries.end())
      expectCall(*Which, [&](int N) {
        return 500 + (Model.Counted[Which - Libraries.begin()] += N);
      });
  }

  void save() {
    Expected<Checkpoint> New = checkpoint(Real.Remote);
    if (IsHalted)
      EXPECT_TRUE(failsWith<Halted>(std::move(New)));
    else
      Marks.push_back({Must(std::move(New)), Model});
  }

  void drop() {
    if (Marks.size() > size_t(IsHalted))
      Marks.erase(pick(Marks));
  }

  void crash() {
    if (Marks.empty() || std::exchange(IsHalted, true))
      return;
    std::optional<Outcome> Ending = haltOf(Real.call("crash"));
    ASSERT_TRUE(Ending);
    EXPECT_EQ(Ending->Signal, SIGSEGV);
  }

  void interrupt() {
    // With no call running, it does nothing.
    Real.Remote.handle().interrupt();
    if (Marks.empty() || std::exchange(IsHalted, true))
      return;
    auto Spinning = Real.spinIn(Real.Remote);
    Real.Remote.handle().interrupt();
    std::optional<Outcome> Ending = haltOf(Spinning.get());
    ASSERT_TRUE(Ending);
    EXPECT_EQ(Ending->Kind, OutcomeKind::Interrupted);
  }

  void restore() {
    if (auto Which = pick(Marks); Which != Marks.end()) {
      Must(Which->Real.restore());
      Model = Which->Model;
      IsHalted = false;
    }
  }

  void branch() {
    auto Which = pick(Marks);
    if (Which == Marks.end())
      return;
    Branch &New = Branches.emplace_back(
        Branch{Must(Which->Real.branch()), Which->Model, Units});
    for (const Unit &Each : Units)
      if (Model.Constructed.contains(Each.Number))
        New.Model.Constructed.insert(Each.Number);
  }

  void callInBranch() {
    auto Copy = pick(Branches);
    if (Copy == Branches.end() || Copy->Units.empty())
      return;
    const Unit &Which = *pick(Copy->Units);
    EXPECT_EQ(Must(RemoteFunction<int(int)>(*Copy->Real, Which.Step)(3)),
              Copy->Model.step(Which.Number, 3));
  }

  void endBranch() {
    auto Copy = pick(Branches);
    if (Copy == Branches.end())
      return;
    if (Random() % 2) {
      std::optional<Outcome> Ending =
          outcomeOf(Real.callIn(*Copy->Real, "crash"));
      ASSERT_TRUE(Ending);
      EXPECT_EQ(Ending->Signal, SIGSEGV);
    } else {
      EXPECT_EQ(messageOf(Copy->Real->disconnect()), "");
    }
    Branches.erase(Copy);
  }

  std::list<FreshLibrary> LibraryFiles;
  Workspace Real;
  std::mt19937 Random;

  int LastUnit = 0;
  std::vector<Unit> Units;
  std::vector<orc::ExecutorAddr> Libraries;
  ModelOfProcess Model;
  bool IsHalted = false;
  std::list<Mark> Marks;
  std::list<Branch> Branches;
};

class CheckpointModel : public testing::TestWithParam<const char *> {};

/// CHECKPOINT_MODEL_SEEDS=N makes a longer search.
TEST_P(CheckpointModel, AgreesOnEveryResult) {
  const char *Asked = std::getenv("CHECKPOINT_MODEL_SEEDS");
  unsigned Seeds = Asked ? std::stoi(Asked) : 3;
  for (unsigned Seed = 1; Seed <= Seeds && !HasFailure(); ++Seed) {
    ModelledSession Modelled(GetParam(), Seed);
    for (int Step = 0; Step != 250 && !HasFailure(); ++Step) {
      SCOPED_TRACE(formatv("seed {0}, step {1}", Seed, Step).str());
      Modelled.takeStep();
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, CheckpointModel, routes({"ring", "relay"}),
                         [](const auto &Info) { return Info.param; });

} // namespace
