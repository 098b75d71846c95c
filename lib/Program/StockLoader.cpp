//===- StockLoader.cpp - Loading into llvm-jitlink-executor ---------------===//
///
/// \file
/// The program goes into anonymous memory, which the dynamic loader knows
/// nothing about. A stock executor runs calls in parallel, so each is waited
/// for.
///
//===----------------------------------------------------------------------===//

#include "Controller/RemoteLibraries.h"
#include "Program/Loader.h"
#include "Protocol/Services.h"
#include "Support/Demangle.h"
#include "Support/Error.h"

#include <future>

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

namespace {
class StockLoader final : public Loader {
public:
  StockLoader(Session &TheSession, const ImagePlan &Plan)
      : TheSession(TheSession), Process(TheSession.launched()), Plan(Plan) {}

  Expected<Placement> open() override;
  void write(uint64_t Address, ArrayRef<char> Bytes) override {
    std::lock_guard Lock(Mutex);
    Contents.emplace(Address, Bytes);
  }
  Error complete(const Placement &Place) override;
  Error start(const Placement &Place, ArrayRef<std::string> Argv) override;

private:
  std::string findUnmetNeed() const;
  Error resolveFrom(const NeededLibrary &Library,
                    std::vector<uint64_t> &Addresses);

  Error fill(const Segment &Part, uint64_t Image);

  Session &TheSession;
  ExecutorProcess &Process;
  const ImagePlan &Plan;
  ExecutorAddr MemoryManager;
  std::mutex Mutex;
  /// By address. A segment is sent with its protection, so only at the end.
  std::map<uint64_t, std::vector<char>> Contents;
};
} // namespace

/// Empty if the program can do without Outboard's executor.
std::string StockLoader::findUnmetNeed() const {
  if (Plan.FixedAddress)
    return "is not position-independent";
  if (!Plan.Needs.Preloads.empty())
    return "was built with a sanitizer";
  if (Plan.ThreadLocalSize)
    return "uses thread-local storage";
  for (const Import &Wanted : Plan.Imports) {
    if (Wanted.IsThreadLocal)
      return "uses thread-local storage (" + displayName(Wanted.Name) + ")";
    if (Wanted.IsVersionExplicit)
      return ("asks for version " + Wanted.Version + " of " + Wanted.Name)
          .str();
  }
  // Most names that a program shares with libc are coincidences, such as y1.
  for (StringRef Name : Plan.Overrides)
    if (Name == "malloc" || Name.starts_with("_Zn") || Name.starts_with("_Zd"))
      return "replaces " + displayName(Name);
  for (const Export &Offered : Plan.Exports)
    if (Offered.IsUsedByLibrary)
      return "defines " + displayName(Offered.Name) + " for a shared library";
  return Plan.Needs.NeedsExecutableStack ? "needs an executable stack" : "";
}

Error StockLoader::resolveFrom(const NeededLibrary &Library,
                               std::vector<uint64_t> &Addresses) {
  Expected<ExecutorAddr> Handle = openLibrary(TheSession, Library.path());
  if (!Handle)
    return Handle.takeError();

  service::SymbolQuery Names;
  std::vector<uint64_t *> Answers;
  for (auto [Wanted, Address] : zip_equal(Plan.Imports, Addresses)) {
    if (Address || (Wanted.Library && Wanted.Library != &Library))
      continue;
    Names.emplace_back(Wanted.Name.str(), /*IsRequired=*/false);
    Answers.push_back(&Address);
  }
  std::promise<Expected<service::SymbolAddresses>> Reply;
  std::future<Expected<service::SymbolAddresses>> Later = Reply.get_future();
  lookupInLibrary(TheSession, *Handle, Names,
                  [Reply = std::move(Reply)](auto Found) mutable {
                    Reply.set_value(std::move(Found));
                  });
  Expected<service::SymbolAddresses> Found = Later.get();
  if (!Found)
    return Found.takeError();
  for (auto [Answer, Address] : zip_equal(Answers, *Found))
    *Answer = Address.value_or(ExecutorAddr()).getValue();
  return Error::success();
}

Expected<Placement> StockLoader::open() {
  if (std::string Need = findUnmetNeed(); !Need.empty())
    return makeError("the program " + Need +
                     ", which this executor doesn't support; run it with "
                     "Outboard's own executor");

  // Before any library's constructors have run.
  for (StringRef Name :
       {Process.nameOf(service::ReserveMemory), StringRef(service::RunAsMain)})
    if (Error Err = Process.bootstrapSymbol(Name).takeError())
      return Err;

  Placement Place;
  Place.Imports.resize(Plan.Imports.size());
  for (const NeededLibrary &Library : Plan.Libraries)
    if (Error Err = resolveFrom(Library, Place.Imports))
      return Err;

  if (Error Err =
          Process.bootstrapSymbol(Process.nameOf(service::MemoryManager))
              .moveInto(MemoryManager))
    return Err;
  Expected<ExecutorAddr> Base =
      Process.call<service::ReserveMemorySignature, ExecutorAddr>(
          Process.nameOf(service::ReserveMemory), MemoryManager,
          Plan.Size + Plan.Alignment);
  if (!Base)
    return Base.takeError();
  Place.Image = Place.Header = Place.Dynamic =
      alignTo(Base->getValue(), Plan.Alignment);
  return Place;
}

/// Memory is reserved as writable zeros, so whatever has no contents is left
/// so.
Error StockLoader::fill(const Segment &Part, uint64_t Image) {
  constexpr uint64_t PieceSize = 16 << 20;
  for (uint64_t Offset = Part.Offset; Offset < Part.end();
       Offset += PieceSize) {
    uint64_t Start = Image + Offset;
    uint64_t End = Image + std::min(Offset + PieceSize, Part.end());
    std::vector<char> Bytes;
    for (const auto &[Address, Content] : Contents) {
      uint64_t From = std::max(Start, Address);
      uint64_t To = std::min(End, Address + Content.size());
      if (From >= To)
        continue;
      Bytes.resize(From - Start);
      append_range(Bytes, ArrayRef(Content).slice(From - Address, To - From));
    }
    if (Bytes.empty())
      continue;

    tpctypes::FinalizeRequest Request;
    Request.Segments.push_back({Part.Protection, ExecutorAddr(Start),
                                alignTo(Bytes.size(), Process.setup().PageSize),
                                Bytes});
    // An action needs a segment to go with: the one that completes the table.
    ExecutorAddrRange EHFrame(ExecutorAddr(Image + Plan.EHFrame.Offset),
                              Plan.EHFrame.Size);
    if (ExecutorAddrRange(ExecutorAddr(Start), ExecutorAddr(End))
            .contains(EHFrame.End - 1)) {
      Expected<ExecutorAddr> Register =
          Process.bootstrapSymbol(service::RegisterEHFrame);
      if (!Register)
        return Register.takeError();
      Request.Actions.push_back(
          {cantFail(sps::WrapperFunctionCall::Create<
                    sps::SPSArgList<sps::SPSExecutorAddrRange>>(*Register,
                                                                EHFrame)),
           {}});
    }
    if (Error Err = Process
                        .call<service::InitializeMemorySignature, ExecutorAddr>(
                            Process.nameOf(service::InitializeMemory),
                            MemoryManager, Request)
                        .takeError())
      return Err;
  }
  return Error::success();
}

Error StockLoader::complete(const Placement &Place) {
  for (const Segment &Part : Plan.Segments)
    if (Error Err = fill(Part, Place.Image))
      return Err;
  return Error::success();
}

Error StockLoader::start(const Placement &Place, ArrayRef<std::string> Argv) {
  // The start routine ends in exit(), so there is never an answer; and it may
  // get there before this function returns.
  Process.monitor().programStarted();
  Process.callAsync<service::RunAsMainSignature, int64_t>(
      service::RunAsMain,
      [](Expected<int64_t> Never) { consumeError(Never.takeError()); },
      ExecutorAddr(Place.Image + Plan.Start), Argv);
  return Error::success();
}

std::unique_ptr<Loader> createStockLoader(Session &TheSession,
                                          const ImagePlan &Plan) {
  return std::make_unique<StockLoader>(TheSession, Plan);
}

} // namespace outboard
