//===- Symbolizer.cpp - From addresses to functions, files and lines ------===//

#include "Symbolize/Symbolizer.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/DebugInfo/DWARF/DWARFContext.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Object/BuildID.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/FileSystem.h"

using namespace llvm;
using namespace llvm::object;

namespace outboard {

namespace {
/// One ELF file's symbols and debug information.
class Module {
public:
  static std::unique_ptr<Module> parse(MemoryBufferRef Bytes);
  /// Null unless the file at \p Path is the one that the executor had loaded.
  static std::unique_ptr<Module> openLibrary(StringRef Path, StringRef BuildID);

  /// Appends one frame like \p Base for each function at \p Where.
  void describe(SectionedAddress Where, StackFrame Base,
                std::vector<StackFrame> &Frames) const;

private:
  static std::unique_ptr<Module> open(const Twine &Path);
  std::string symbolAt(SectionedAddress Where) const;

  std::unique_ptr<MemoryBuffer> Contents;
  std::unique_ptr<ObjectFile> File;
  std::unique_ptr<DWARFContext> Debug;
};
} // namespace

std::unique_ptr<Module> Module::parse(MemoryBufferRef Bytes) {
  auto Parsed = std::make_unique<Module>();
  if (errorToBool(
          ObjectFile::createELFObjectFile(Bytes).moveInto(Parsed->File)))
    return nullptr;
  Parsed->Debug = DWARFContext::create(
      *Parsed->File, DWARFContext::ProcessDebugRelocations::Process, nullptr,
      "", consumeError, consumeError);
  return Parsed;
}

std::unique_ptr<Module> Module::open(const Twine &Path) {
  // The executor names the file, and opening a FIFO would hang.
  if (!sys::fs::is_regular_file(Path))
    return nullptr;
  auto Contents = MemoryBuffer::getFile(Path, /*IsText=*/false,
                                        /*RequiresNullTerminator=*/false);
  std::unique_ptr<Module> Opened = Contents ? parse(**Contents) : nullptr;
  if (Opened)
    Opened->Contents = std::move(*Contents);
  return Opened;
}

std::unique_ptr<Module> Module::openLibrary(StringRef Path, StringRef BuildID) {
  if (BuildID.size() > 2 && all_of(BuildID, isHexDigit))
    if (auto Separate =
            open("/usr/lib/debug/.build-id/" + BuildID.take_front(2) + "/" +
                 BuildID.drop_front(2) + ".debug"))
      return Separate;
  // In this process, a path under /proc/self would name something else.
  std::unique_ptr<Module> Library =
      Path.starts_with("/proc/") ? nullptr : open(Path);
  if (Library &&
      toHex(getBuildID(Library->File.get()), /*LowerCase=*/true) != BuildID)
    return nullptr;
  return Library;
}

std::string Module::symbolAt(SectionedAddress Where) const {
  const auto *Object = dyn_cast<ELF64LEObjectFile>(File.get());
  if (!Object)
    return "";
  // Of several names for one function, the shortest is the familiar one.
  StringRef Best;
  for (auto Table : {Object->getDynamicSymbolIterators(), Object->symbols()}) {
    if (Table.empty())
      continue;
    // A SymbolRef checks the whole table at each access, so search the raw one.
    DataRefImpl Position = Table.begin()->getRawDataRefImpl();
    auto Section =
        expectedToOptional(Object->getELFFile().getSection(Position.d.a));
    auto Raw = expectedToOptional(
        Object->getELFFile().symbols(Section.value_or(nullptr)));
    for (const ELF64LE::Sym &Each : Raw.value_or(ELF64LE::SymRange())) {
      if (Where.Address - Each.st_value >=
              std::max<uint64_t>(Each.st_size, 1) ||
          Each.isUndefined() || Each.getType() == ELF::STT_SECTION ||
          Each.getType() == ELF::STT_TLS)
        continue;
      ELFSymbolRef Symbol = Object->toSymbolRef(*Section, &Each - Raw->begin());
      std::optional<section_iterator> Home =
          expectedToOptional(Symbol.getSection());
      if (!Home || *Home == File->section_end() ||
          (File->isRelocatableObject() &&
           (*Home)->getIndex() != Where.SectionIndex))
        continue;
      StringRef Name =
          expectedToOptional(Symbol.getName()).value_or("").split('@').first;
      if (!Name.empty() && (Best.empty() || Name.size() < Best.size()))
        Best = Name;
    }
  }
  return Best.str();
}

void Module::describe(SectionedAddress Where, StackFrame Base,
                      std::vector<StackFrame> &Frames) const {
  DIInliningInfo Chain = Debug->getInliningInfoForAddress(
      Where, {DILineInfoSpecifier::FileLineInfoKind::AbsoluteFilePath,
              DINameKind::LinkageName});
  // In an object file every section starts at zero, and the search for a
  // function by address ignores sections. So it may find another function's
  // inlining.
  std::string Symbol = symbolAt(Where);
  unsigned Depth = Chain.getNumberOfFrames();
  if (Depth && File->isRelocatableObject() &&
      !StringRef(Symbol).split('.').first.contains(
          Chain.getFrame(Depth - 1).FunctionName)) {
    Chain.resize(0);
    Depth = 0;
  }
  if (Depth == 0) {
    Chain.addFrame(
        Debug
            ->getLineInfoForAddress(
                Where, {DILineInfoSpecifier::FileLineInfoKind::AbsoluteFilePath,
                        DINameKind::None})
            .value_or(DILineInfo()));
    Depth = 1;
  }

  for (unsigned I = 0; I != Depth; ++I) {
    const DILineInfo &Info = Chain.getFrame(I);
    StackFrame &Frame = Frames.emplace_back(Base);
    if (I + 1 == Depth && !Symbol.empty())
      Frame.Function = demangle(Symbol);
    else if (Info.FunctionName != DILineInfo::BadString)
      Frame.Function = demangle(Info.FunctionName);
    if (Info.Line) {
      Frame.File = Info.FileName;
      Frame.Line = Info.Line;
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
}

void Symbolizer::clear() {
  std::lock_guard Lock(Mutex);
  Objects.clear();
}

std::vector<StackFrame>
Symbolizer::symbolize(ArrayRef<RawStackFrame> Stack) const {
  std::lock_guard Lock(Mutex);
  auto FindObject =
      [&](uint64_t PC) -> std::pair<const LoadedObject *, SectionedAddress> {
    for (const auto &[Key, Object] : Objects)
      for (const LoadedSection &Section : Object.Sections)
        if (PC - Section.Address < Section.Size)
          return {&Object, {PC - Section.Address, Section.Index}};
    return {};
  };

  std::map<std::pair<const LoadedObject *, std::string>,
           std::unique_ptr<Module>>
      Parsed;
  std::vector<StackFrame> Frames;
  std::optional<size_t> EndOfJITFrames;
  for (const RawStackFrame &Raw : Stack) {
    uint64_t PC = Raw.PC - Raw.IsReturnAddress;
    auto [Object, Where] = FindObject(PC);
    auto [Entry, IsNew] = Parsed.try_emplace({Object, Raw.Module});
    if (IsNew)
      Entry->second = Object ? Module::parse(Object->Bytes)
                             : Module::openLibrary(Raw.Module, Raw.BuildID);
    if (!Object)
      Where = {PC - Raw.LoadBias};

    StackFrame Base{.Address = Raw.PC,
                    .Module = Object ? Object->Name : Raw.Module,
                    .Repeats = Raw.Repeats};
    if (Entry->second)
      Entry->second->describe(Where, Base, Frames);
    else
      Frames.push_back(Base);
    // The code that starts a program is linked like the program, but isn't part
    // of it.
    if (Object && !Frames.back().Function.starts_with("__outboard_"))
      EndOfJITFrames = Frames.size();
  }
  Frames.resize(EndOfJITFrames.value_or(Frames.size()));
  return Frames;
}

} // namespace outboard
