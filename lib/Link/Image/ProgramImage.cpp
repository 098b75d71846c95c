//===- ProgramImage.cpp - A whole program, linked -------------------------===//

#include "Link/Image/ProgramImage.h"

#include "Link/Image/DirectImports.h"
#include "Link/Image/Layout.h"
#include "Link/Image/ObjectMerger.h"
#include "Link/Image/PlainRelocations.h"
#include "Link/Passes/Passes.h"
#include "Link/Resolve/Diagnostics.h"
#include "Link/Resolve/Runtimes.h"
#include "Link/Resolve/StartupObject.h"
#include "Support/Demangle.h"
#include "Support/Error.h"
#include "System/Parallel.h"
#include "System/Time.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using namespace llvm::jitlink;
using orc::ExecutorAddr;

namespace outboard {

namespace {
class MergedGraph final : public ProgramImage {
public:
  explicit MergedGraph(const LinkOptions &Options)
      : Resolved(Options), Names(Resolved.symbols()),
        Context(Resolved.target()),
        G(createGraph(Context.Arch, "program",
                      std::make_shared<orc::SymbolStringPool>())) {}

  Error build();

  const ImagePlan &plan() const override { return Plan; }
  Error fixUp(const Placement &Place, Writer Write) override;
  DebugSections debugSections(uint64_t Address) const override {
    return linkDebugSections(Objects, Address);
  }
  ArrayRef<ObjectInGraph> objects() const override { return Objects; }

private:
  Error findFixedCode() const;
  Error choosePlace();
  Error layOut();
  Error planSymbols();
  Import describeImport(const GlobalSymbol &Global) const;
  void addImport(const GlobalSymbol &Global);
  void planDirectImports();
  void addExport(const GlobalSymbol &Global);
  void planMemory();
  void planProcess();
  Error bindExternals(const Placement &Place);
  Error applyFixups(Block &B);
  Error outOfRange(const Block &B, uint64_t Offset, const Symbol *To) const;
  Error write(const Layout::Run &Run, uint64_t Image, Writer Write);
  Error locate(Error Err) const;

  Resolution Resolved;
  const SymbolTable &Names;
  LinkContext Context;
  const std::unique_ptr<LinkGraph> G;
  /// A std::vector would copy these as it grew.
  SmallVector<ObjectInGraph, 0> Objects;
  /// By GlobalSymbol::Id. Null for a name that only shared libraries use.
  std::vector<Symbol *> Globals;
  /// Until the image is written. The session has a use for its memory.
  std::optional<PlainRelocations> Plain{*G};
  /// Parallel to Plan.Imports.
  std::vector<const GlobalSymbol *> Imported;

  DirectImports Direct;
  Layout Places;
  ImagePlan Plan;
};
} // namespace

//===----------------------------------------------------------------------===//
// Before there is an executor
//===----------------------------------------------------------------------===//

Expected<std::unique_ptr<ProgramImage>>
ProgramImage::link(const LinkOptions &Options) {
  auto Image = std::make_unique<MergedGraph>(Options);
  if (Error Err = Image->build())
    return Err;
  return Image;
}

Error MergedGraph::build() {
  ObjectMerger Merger(*G, Objects, Globals);
  if (Error Err = Merger.follow(Resolved))
    return Err;
  std::optional<Error> Unmerged, Clashes;
  runBoth(
      Names.symbols().size() * 200ns, [&] { Unmerged = Merger.connect(Names); },
      [&] {
        Clashes = joinErrors(reportDuplicates(Names),
                             reportThreadLocalMismatches(Names));
        Plan.Overrides = Resolved.overrides();
      });
  if (*Unmerged) {
    consumeError(std::move(*Clashes));
    return locate(std::move(*Unmerged));
  }
  Context.ThreadLocalUsers = Merger.builder().threadLocalUsers();
  Context.MayHaveIndirectFunctions = Merger.builder().hasIndirectFunctions();

  // The link goes on past these, to find the undefined symbols in the same run.
  Error Errors = std::move(*Clashes);
  Errors = joinErrors(std::move(Errors), choosePlace());
  std::optional<Error> Unplaced;
  runBoth(
      Names.symbols().size() * 50ns, [&] { Unplaced = layOut(); },
      [&] { Plain->index(Objects); });
  if (*Unplaced)
    return joinErrors(std::move(Errors), locate(std::move(*Unplaced)));
  planMemory();
  Errors = joinErrors(std::move(Errors), planSymbols());
  planProcess();
  planDirectImports();
  return Errors;
}

/// Names each object that needs a low address.
Error MergedGraph::findFixedCode() const {
  auto NeedsLowAddress = [&](const Edge &E) {
    const Symbol &To = E.getTarget();
    return Context.Arch.needsLowAddress(E) && !To.isAbsolute() &&
           !(To.isExternal() && To.isWeaklyReferenced());
  };
  Error Errors = Error::success();
  for (const ObjectInGraph &Object : Objects) {
    if (!Object.MayNeedLowAddress)
      continue;
    for (auto [Section, B] : enumerate(Object.Blocks)) {
      if (!B)
        continue;
      auto Found = find_if(B->edges(), NeedsLowAddress);
      if (Found == B->edges().end())
        continue;
      Errors = joinErrors(
          std::move(Errors),
          inputError(Object.File->buffer(),
                     "is not position-independent, as -pie requires; "
                     "rebuild it with -fPIE"
                     "\n>>> 32-bit absolute address in " +
                         Object.File->describe(Section, Found->getOffset())));
      break;
    }
  }
  return Errors;
}

Error MergedGraph::choosePlace() {
  std::optional<bool> Asked = Resolved.options().IsPositionIndependent;
  if (Asked == true)
    return findFixedCode();
  if (!Asked && !errorToBool(findFixedCode()))
    return Error::success();
  Plan.FixedAddress = Context.Arch.FixedAddress;
  return defineDirectImports(*G, Context.Arch, Names, Globals).moveInto(Direct);
}

Error MergedGraph::layOut() {
  // A program keeps all that resolution chose, so nothing is pruned.
  for (LinkPhase Phase : {LinkPhase::BeforePruning, LinkPhase::AfterPruning})
    if (Error Err = runPasses(Phase, *G, Context))
      return Err;
  if (Error Err =
          Layout::create(*G, Context.Arch, Plan.FixedAddress).moveInto(Places))
    return Err;
  return runPasses(LinkPhase::AfterLayout, *G, Context);
}

static Extent extentOf(const Block &B) {
  return {B.getAddress().getValue(), B.getSize()};
}

void MergedGraph::planMemory() {
  const ThreadLocalBlock &ThreadLocals = Context.ThreadLocals;
  Plan.Arch = &Context.Arch;
  Plan.Choice = Resolved.targetChoice();
  Plan.Size = alignTo(Places.Size, Context.Arch.PageSize);
  Plan.Alignment = Places.Alignment;
  Plan.Segments = Places.Segments;
  Plan.EHFrame = Places.section(section::EHFrame);
  Plan.UnwindIndex = extentOf(*Context.UnwindIndex);
  Plan.FixedAddress = alignTo(Plan.FixedAddress, Plan.Alignment);
  if (ThreadLocals.Image)
    Plan.ThreadLocalImage = extentOf(*ThreadLocals.Image);
  Plan.ThreadLocalSize = ThreadLocals.Size;
  Plan.ThreadLocalAlignment = ThreadLocals.Alignment;

  auto OffsetOf = [&](StringRef Name) {
    return Globals[Names.find(Name)->Id]->getAddress().getValue();
  };
  Plan.Start = OffsetOf(StartSymbol);
  Plan.StartWithLibraries = OffsetOf(StartWithLibrariesSymbol);
}

void MergedGraph::planProcess() {
  ProcessNeeds &Needs = Plan.Needs = {Resolved.libraryNeeds()};
  if (Plan.ThreadLocalSize)
    Needs.ThreadLocalBytes =
        SaturatingAdd(Needs.ThreadLocalBytes, Plan.ThreadLocalSize,
                      Plan.ThreadLocalAlignment);
  Needs.ThreadLocalAlignment =
      std::max(Needs.ThreadLocalAlignment, Plan.ThreadLocalAlignment);
  Needs.NeedsExecutableStack |= Resolved.options().HasExecutableStack.value_or(
      any_of(Objects, [](const ObjectInGraph &Object) {
        return Object.File->needsExecutableStack();
      }));
  Needs.Preloads = findPreloads(Plan.Libraries);
  for (const NeededLibrary &Needed : Plan.Libraries)
    Plan.IsSanitized |= isSanitizerRuntime(*Needed.Library);
  Needs.ReplacesAllocator = any_of(Plan.Overrides, [](StringRef Name) {
    return is_contained({"malloc", "calloc", "realloc", "free"}, Name);
  });
}

/// These stand for parts of whatever tells the loader about the program.
static std::optional<uint64_t> findLoaderSymbol(StringRef Name,
                                                const Placement &Place) {
  if (Name == "__ehdr_start" || Name == "__executable_start")
    return Place.Header;
  if (Name == "_DYNAMIC")
    return Place.Dynamic;
  return std::nullopt;
}

Error MergedGraph::planSymbols() {
  Plan.Libraries = Resolved.neededLibraries();
  Plan.RunPath = Resolved.options().RunPath;
  Plan.Exports.reserve(Names.symbols().size());

  DenseSet<const GlobalSymbol *> Missing;
  for (const GlobalSymbol &Global : Names.symbols()) {
    const Symbol *InGraph = Globals[Global.Id];
    bool IsExport = Global.isDefinedByProgram() && Global.isVisible();
    if (!IsExport && Direct.Functions.contains(&Global))
      continue;
    if (IsExport) {
      addExport(Global);
    } else if (Global.isDefinedByProgram() ||
               (InGraph && !InGraph->isExternal())) {
      if (Global.RequiredBy)
        addImport(Global);
    } else if (std::optional<uint64_t> Offset =
                   Places.findSymbol(Global.Name)) {
      if (Global.isVisible())
        Plan.Exports.push_back({Global.Name, *Offset, 0, ELF::STT_NOTYPE, false,
                                Global.RequiredBy != nullptr});
    } else if (findLoaderSymbol(Global.Name, {})) {
      continue;
    } else if (Global.State == GlobalSymbol::Shared) {
      if (InGraph)
        addImport(Global);
    } else if (Global.IsRequired) {
      Missing.insert(&Global);
    } else if (Global.RequiredBy) {
      // It may be in one of that library's own dependencies.
      addImport(Global);
    }
  }
  return reportUndefined(Resolved, Missing);
}

Import MergedGraph::describeImport(const GlobalSymbol &Global) const {
  Import Entry = {Global.Name.split('@').first, "", Global.HasVersion, false,
                  nullptr};
  if (Global.State == GlobalSymbol::Shared) {
    Entry.Version = Global.Import.Version;
    Entry.IsThreadLocal = Global.isThreadLocal();
    Entry.Library = find_if(Plan.Libraries, [&](const NeededLibrary &Needed) {
      return Needed.Library == Global.Library;
    });
  }
  return Entry;
}

void MergedGraph::addImport(const GlobalSymbol &Global) {
  Plan.Imports.push_back(describeImport(Global));
  Imported.push_back(&Global);
}

void MergedGraph::planDirectImports() {
  DenseSet<StringRef> Replaced(from_range, Plan.Overrides);
  for (const GlobalSymbol *Function : make_first_range(Direct.Functions)) {
    addImport(*Function);
    // The executor finds a replacement by its name, and must not get the jump.
    bool IsEarly = Function->Library->mayPrecedeProgram() ||
                   mustBeLoadedFirst(*Function->Library);
    if (Replaced.contains(Function->Name) ||
        (Plan.Needs.ReplacesAllocator && IsEarly))
      continue;
    Plan.Imports.back().StandIn =
        Globals[Function->Id]->getAddress().getValue();
    if (IsEarly)
      Plan.Overrides.push_back(Plan.Imports.back().Name);
  }

  for (const GlobalSymbol *Variable : Direct.Variables)
    Plan.Copies.push_back({describeImport(*Variable),
                           extentOf(Globals[Variable->Id]->getBlock())});
  for (auto [Name, Copy] : Direct.VariableNames) {
    Plan.Exports.push_back({Name, Copy->getAddress().getValue(),
                            Copy->getSize(), ELF::STT_OBJECT});
    Plan.Overrides.push_back(Name);
  }
}

void MergedGraph::addExport(const GlobalSymbol &Global) {
  if (Global.HasVersion)
    return;
  const Symbol &InGraph = *Globals[Global.Id];
  uint8_t Type = InGraph.isCallable() ? ELF::STT_FUNC : ELF::STT_OBJECT;
  if (InGraph.isAbsolute() && Global.isThreadLocal())
    Type = ELF::STT_TLS;
  Plan.Exports.push_back({Global.Name, InGraph.getAddress().getValue(),
                          InGraph.getSize(), Type,
                          InGraph.isAbsolute() && Type != ELF::STT_TLS,
                          Global.RequiredBy != nullptr});
}

/// Says which function each ReferenceError is in.
Error MergedGraph::locate(Error Err) const {
  return handleErrors(std::move(Err), [&](const ReferenceError &Fault) {
    for (const ObjectInGraph &Object : Objects) {
      auto Found = find(Object.Blocks, Fault.Place);
      if (Found != Object.Blocks.end())
        return makeError(
            Fault.Cause + "\n>>> referenced by " +
            Object.File->describe(Found - Object.Blocks.begin(), Fault.Offset));
    }
    return makeError(Fault.message());
  });
}

//===----------------------------------------------------------------------===//
// Once it has made room
//===----------------------------------------------------------------------===//

Error MergedGraph::bindExternals(const Placement &Place) {
  Error Errors = Error::success();
  for (auto [Global, Address] : zip_equal(Imported, Place.Imports)) {
    if (!Address && (Global->IsRequired || Global->RequiredBy))
      Errors = joinErrors(std::move(Errors), reportNotInExecutor(*Global));
    else if (Symbol *InGraph = Direct.Functions.contains(Global)
                                   ? Direct.Functions[Global]
                                   : Globals[Global->Id];
             InGraph && InGraph->isExternal())
      InGraph->getAddressable().setAddress(ExecutorAddr(Address));
  }
  for (Symbol *External : G->external_symbols()) {
    std::optional<uint64_t> Address =
        findLoaderSymbol(*External->getName(), Place);
    if (std::optional<uint64_t> Offset =
            Places.findSymbol(*External->getName()))
      Address = Place.Image + *Offset;
    if (Address)
      External->getAddressable().setAddress(ExecutorAddr(*Address));
  }
  return Errors;
}

Error MergedGraph::applyFixups(Block &B) {
  for (const Edge &E : B.edges()) {
    if (!E.isRelocation() || Context.Arch.applyFixup(*G, B, E))
      continue;
    if (Context.Arch.countsFromTable(E) &&
        !G->findSectionByName(section::OffsetOrigin))
      return make_error<ReferenceError>(
          B, E.getOffset(),
          "an offset from _GLOBAL_OFFSET_TABLE_ is "
          "used, but its address never is");
    return outOfRange(B, E.getOffset(), &E.getTarget());
  }
  return Error::success();
}

Error MergedGraph::outOfRange(const Block &B, uint64_t Offset,
                              const Symbol *To) const {
  auto Global = To ? find(Globals, To) : Globals.end();
  std::string Name =
      Global == Globals.end()
          ? "a local symbol"
          : displayName(Names.symbols()[Global - Globals.begin()].Name);
  return make_error<ReferenceError>(
      B, Offset,
      Name + " is out of range of the code that refers to it; " +
          Context.Arch.RangeAdvice);
}

Error MergedGraph::write(const Layout::Run &Run, uint64_t Image, Writer Write) {
  uint64_t Address = Image + Run.Offset;
  std::vector<char> Bytes(Run.Size);
  for (Block *B : Run.Blocks) {
    MutableArrayRef<char> Copy(&Bytes[B->getAddress().getValue() - Address],
                               B->getSize());
    copy(B->getContent(), Copy.begin());
    B->setMutableContent(Copy);
    if (Error Err = applyFixups(*B))
      return Err;
  }
  if (std::optional<PlainRelocations::Failure> Bad = Plain->apply(Run.Blocks))
    return outOfRange(*Bad->Place, Bad->Offset, Bad->Target);
  Write(Address, Bytes);
  return Error::success();
}

Error MergedGraph::fixUp(const Placement &Place, Writer Write) {
  if (Place.Image % Plan.Alignment)
    return makeError("the executor's C library can't align a program to " +
                     Twine(Plan.Alignment) + " bytes; that takes glibc 2.35");
  if (Plan.FixedAddress && Place.Header != Plan.FixedAddress)
    return makeError("the program isn't position-independent, and the executor "
                     "has no room for it at 0x" +
                     utohexstr(Plan.FixedAddress) + "; rebuild it with -fPIE");
  if (Error Err = bindExternals(Place))
    return Err;
  for (Block *B : Places.Blocks)
    B->setAddress(B->getAddress() + Place.Image);
  Context.ThreadLocals.place(Place.ThreadLocalOffset);
  if (Error Err = runPasses(LinkPhase::BeforeFixups, *G, Context))
    return Err;
  Plain->findAddresses();

  uint64_t Total = 0;
  for (const Layout::Run &Run : Places.Runs)
    Total += Run.Size;
  Error Err =
      forEachInParallel(Places.Runs.size(), Total * 2ns, [&](size_t Index) {
        return write(Places.Runs[Index], Place.Image, Write);
      });
  Plain.reset();
  return locate(std::move(Err));
}

} // namespace outboard
