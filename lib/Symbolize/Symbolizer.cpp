//===- Symbolizer.cpp - From addresses to functions, files and lines ------===//

#include "Symbolize/Symbolizer.h"
#include "Support/Demangle.h"
#include "Support/SPS.h"
#include "Symbolize/LibraryMemo.h"
#include "Symbolize/Names.h"
#include "Symbolize/ObjectSymbols.h"
#include "System/Isolated.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace llvm;

namespace outboard {

static constexpr std::chrono::seconds SymbolizeTime(3);

static constexpr size_t MaxRemembered = 4096;

struct Symbolizer::PlacedFrame {
  const RawStackFrame *Raw;
  Place Name;
  /// A copy, since it may be removed meanwhile. None for a shared library.
  std::optional<LoadedObject> Object;
  object::SectionedAddress Where;
  /// Empty until it is known.
  InliningChain Chain;

  std::optional<LibraryMemo::Place> placeInLibrary() const {
    if (Object || Raw->BuildID.empty())
      return std::nullopt;
    return std::pair(std::get<1>(Name), std::get<2>(Name));
  }

  /// The code that starts a program is linked like the program, but isn't part
  /// of it.
  bool isUsersCode() const {
    auto Symbols = Object ? ObjectSymbols::parse(Object->Bytes) : nullptr;
    return Symbols && !Symbols->symbolAt(Where).starts_with("__outboard_");
  }
};

namespace {
/// The frames of a stack that lie in one file.
struct StackFramesInFile {
  /// Null for a shared library.
  const LoadedObject *Object;
  const RawStackFrame *First;
  std::vector<size_t> Positions;
  std::vector<object::SectionedAddress> Addresses;
};

using Locations = std::vector<InliningChain>;
using SPSLocations = sps::SPSSequence<
    sps::SPSSequence<sps::SPSTuple<sps::SPSString, sps::SPSString, uint32_t>>>;
} // namespace

static std::string locateInFile(const StackFramesInFile &Frames,
                                bool WantsLines) {
  std::unique_ptr<ObjectSymbols> Symbols =
      Frames.Object ? ObjectSymbols::parse(Frames.Object->Bytes)
                    : ObjectSymbols::openLibrary(Frames.First->Module,
                                                 Frames.First->BuildID);
  if (!Symbols)
    return "";
  Locations Found;
  for (object::SectionedAddress Where : Frames.Addresses)
    Found.push_back(WantsLines ? Symbols->locate(Where)
                               : std::vector<SourceLocation>{
                                     {Symbols->symbolAt(Where), "", 0}});
  return encodeSPS<SPSLocations>(Found);
}

/// Gives each frame that has none at least one location.
void Symbolizer::locate(MutableArrayRef<PlacedFrame> Frames,
                        Deadline Until) const {
  std::vector<StackFramesInFile> Files;
  for (auto [Position, Frame] : enumerate(Frames)) {
    if (!Frame.Chain.empty())
      continue;
    Frame.Chain.resize(1);
    auto File = find_if(
        Files, [&Frame = Frame, Frames](const StackFramesInFile &Known) {
          const PlacedFrame &Other = Frames[Known.Positions.front()];
          return std::get<0>(Other.Name) == std::get<0>(Frame.Name) &&
                 std::get<1>(Other.Name) == std::get<1>(Frame.Name);
        });
    if (File == Files.end())
      File = Files.insert(File,
                          {Frame.Object ? &*Frame.Object : nullptr, Frame.Raw});
    File->Positions.push_back(Position);
    File->Addresses.push_back(Frame.Where);
  }
  if (Files.empty())
    return;

  // Every name comes before any line, so bad debug information costs no names.
  auto Work = [&](size_t Job) {
    return locateInFile(Files[Job % Files.size()], Job >= Files.size());
  };
  std::vector<std::optional<std::string>> Results;
  if (errorToBool(
          runIsolated(2 * Files.size(), Work, {Until}).moveInto(Results)))
    // A JIT'd object's symbol table has been through a link, and is sound.
    for (size_t Job = 0; Job != Files.size(); ++Job)
      Results.emplace_back(Files[Job].Object ? Work(Job) : "");

  std::lock_guard Lock(Mutex);
  if (Remembered.size() > MaxRemembered)
    Remembered.clear();
  for (auto [Job, Result] : enumerate(Results)) {
    Locations Found;
    if (!Result || !decodeSPS<SPSLocations>(asBytes(*Result), Found))
      continue;
    for (auto [Position, Chain] :
         zip(Files[Job % Files.size()].Positions, Found)) {
      if (Chain.empty())
        continue;
      if (Job >= Files.size()) {
        Remembered[Frames[Position].Name] = Chain;
        if (auto Where = Frames[Position].placeInLibrary())
          LibraryMemo::get().add(*Where, Chain);
      }
      Frames[Position].Chain = std::move(Chain);
    }
  }
}

Symbolizer::Key Symbolizer::add(LoadedObject Object) {
  std::lock_guard Lock(Mutex);
  Objects.emplace_hint(Objects.end(), NextKey, std::move(Object));
  return NextKey++;
}

void Symbolizer::remove(Key Object) {
  std::lock_guard Lock(Mutex);
  Objects.erase(Object);
  Remembered.erase(Remembered.lower_bound({Object, "", 0}),
                   Remembered.lower_bound({Object + 1, "", 0}));
}

void Symbolizer::clear() {
  std::lock_guard Lock(Mutex);
  Objects.clear();
  Remembered.clear();
}

std::vector<Symbolizer::PlacedFrame>
Symbolizer::place(ArrayRef<RawStackFrame> Stack) const {
  std::lock_guard Lock(Mutex);
  auto PlaceOne = [&](const RawStackFrame &Raw) -> PlacedFrame {
    uint64_t PC = Raw.PC - Raw.IsReturnAddress;
    for (const auto &[Key, Object] : Objects)
      for (const LoadedSection &Section : Object.Sections)
        if (PC - Section.Address < Section.Size)
          return {&Raw,
                  {Key, "", PC},
                  LoadedObject{Object.Name, Object.Bytes, Object.Owner},
                  {PC - Section.Address, Section.Index}};
    return {&Raw,
            {std::nullopt, Raw.Module + '\0' + Raw.BuildID, PC - Raw.LoadBias},
            std::nullopt,
            {PC - Raw.LoadBias}};
  };
  std::vector<PlacedFrame> Frames;
  for (const RawStackFrame &Raw : Stack) {
    PlacedFrame &Frame = Frames.emplace_back(PlaceOne(Raw));
    if (auto Known = Remembered.find(Frame.Name); Known != Remembered.end())
      Frame.Chain = Known->second;
    else if (auto Where = Frame.placeInLibrary())
      Frame.Chain = LibraryMemo::get().find(*Where);
  }
  return Frames;
}

std::vector<StackFrame>
Symbolizer::symbolize(ArrayRef<RawStackFrame> Stack) const {
  std::vector<PlacedFrame> Placed = place(Stack);
  // The outer frames are seldom wanted, and libc's debug file is slow to read.
  MutableArrayRef<PlacedFrame> Wanted = Placed;
  while (!Wanted.empty() && !Wanted.back().isUsersCode())
    Wanted = Wanted.drop_back();
  if (Wanted.empty())
    Wanted = Placed;
  locate(Wanted, SymbolizeTime);

  std::vector<StackFrame> Frames;
  for (PlacedFrame &Each : Wanted)
    for (auto &[Function, File, Line] : Each.Chain)
      Frames.push_back(
          {Each.Raw->PC, displayName(Function), std::move(File), Line,
           abbreviate(Each.Object ? Each.Object->Name : Each.Raw->Module),
           Each.Raw->Repeats});
  demangleRustAndD(
      map_to_vector(Frames, [](StackFrame &Frame) { return &Frame.Function; }));
  return Frames;
}

} // namespace outboard
