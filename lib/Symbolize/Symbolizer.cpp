//===- Symbolizer.cpp - From addresses to functions, files and lines ------===//

#include "Symbolize/Symbolizer.h"
#include "Support/Demangle.h"
#include "Support/SPS.h"
#include "Symbolize/Names.h"
#include "Symbolize/ObjectSymbols.h"
#include "System/Isolated.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace llvm;

namespace outboard {

static constexpr std::chrono::seconds SymbolizeTime(3);

namespace {
/// The frames of a stack that lie in one file.
struct StackFramesInFile {
  /// Null for a shared library.
  const LoadedObject *Object;
  const RawStackFrame *First;
  std::vector<size_t> Positions;
  std::vector<object::SectionedAddress> Addresses;
};

using Locations = std::vector<std::vector<SourceLocation>>;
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

/// Gives at least one location for each of \p Depth frames.
static Locations locateAll(ArrayRef<StackFramesInFile> Files, size_t Depth) {
  // Every name comes before any line, so bad debug information costs no names.
  auto Work = [&](size_t Job) {
    return locateInFile(Files[Job % Files.size()], Job >= Files.size());
  };
  std::vector<std::optional<std::string>> Results;
  if (errorToBool(runIsolated(2 * Files.size(), Work, {SymbolizeTime})
                      .moveInto(Results)))
    // A JIT'd object's symbol table has been through a link, and is sound.
    for (size_t Job = 0; Job != Files.size(); ++Job)
      Results.emplace_back(Files[Job].Object ? Work(Job) : "");

  Locations All(Depth, std::vector<SourceLocation>(1));
  for (auto [Job, Result] : enumerate(Results))
    if (Locations Found;
        Result && decodeSPS<SPSLocations>(asBytes(*Result), Found))
      for (auto [Position, Chain] :
           zip(Files[Job % Files.size()].Positions, Found))
        if (!Chain.empty())
          All[Position] = std::move(Chain);
  return All;
}

Symbolizer::Key Symbolizer::add(LoadedObject Object) {
  std::lock_guard Lock(Mutex);
  Objects.emplace_hint(Objects.end(), NextKey, std::move(Object));
  return NextKey++;
}

void Symbolizer::remove(Key Object) {
  std::lock_guard Lock(Mutex);
  Objects.erase(Object);
}

void Symbolizer::clear() {
  std::lock_guard Lock(Mutex);
  Objects.clear();
}

std::vector<StackFrame>
Symbolizer::symbolize(ArrayRef<RawStackFrame> Stack) const {
  std::lock_guard Lock(Mutex);
  auto FindObject = [&](uint64_t PC)
      -> std::pair<const LoadedObject *, object::SectionedAddress> {
    for (const auto &[Key, Object] : Objects)
      for (const LoadedSection &Section : Object.Sections)
        if (PC - Section.Address < Section.Size)
          return {&Object, {PC - Section.Address, Section.Index}};
    return {};
  };

  std::vector<StackFramesInFile> Files;
  std::vector<const LoadedObject *> Homes;
  for (const RawStackFrame &Raw : Stack) {
    uint64_t PC = Raw.PC - Raw.IsReturnAddress;
    auto [Object, Where] = FindObject(PC);
    auto File = find_if(Files, [&](const StackFramesInFile &Known) {
      return Known.Object == Object && Known.First->Module == Raw.Module;
    });
    if (File == Files.end())
      File = Files.insert(File, {Object, &Raw});
    File->Positions.push_back(Homes.size());
    File->Addresses.push_back(
        Object ? Where : object::SectionedAddress{PC - Raw.LoadBias});
    Homes.push_back(Object);
  }

  std::vector<StackFrame> Frames;
  std::optional<size_t> EndOfJITFrames;
  Locations Found = locateAll(Files, Stack.size());
  for (auto [Raw, Object, Chain] : zip_equal(Stack, Homes, Found)) {
    for (auto &[Function, File, Line] : Chain)
      Frames.push_back({Raw.PC, displayName(Function), std::move(File), Line,
                        abbreviate(Object ? Object->Name : Raw.Module),
                        Raw.Repeats});
    // The code that starts a program is linked like the program, but isn't part
    // of it.
    if (Object && !Frames.back().Function.starts_with("__outboard_"))
      EndOfJITFrames = Frames.size();
  }
  Frames.resize(EndOfJITFrames.value_or(Frames.size()));
  demangleRustAndD(
      map_to_vector(Frames, [](StackFrame &Frame) { return &Frame.Function; }));
  return Frames;
}

} // namespace outboard
