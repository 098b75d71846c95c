//===- ObjectSymbols.cpp - One file's symbols and lines -------------------===//

#include "Symbolize/ObjectSymbols.h"
#include "Support/Demangle.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Object/BuildID.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace llvm::object;

namespace outboard {

static constexpr unsigned MaxInlinedCalls = 64;
/// More than displayName() would demangle.
static constexpr size_t MaxNameBytes = 4 * MaxDisplayBytes;

std::unique_ptr<ObjectSymbols> ObjectSymbols::parse(MemoryBufferRef Bytes) {
  auto Parsed = std::make_unique<ObjectSymbols>();
  if (errorToBool(
          ObjectFile::createELFObjectFile(Bytes).moveInto(Parsed->File)))
    return nullptr;
  return Parsed;
}

std::unique_ptr<ObjectSymbols> ObjectSymbols::open(const Twine &Path) {
  // The executor names the file, and opening a FIFO would hang.
  if (!sys::fs::is_regular_file(Path))
    return nullptr;
  auto Contents = MemoryBuffer::getFile(Path, /*IsText=*/false,
                                        /*RequiresNullTerminator=*/false);
  std::unique_ptr<ObjectSymbols> Opened =
      Contents ? parse(**Contents) : nullptr;
  if (Opened)
    Opened->Contents = std::move(*Contents);
  return Opened;
}

std::unique_ptr<ObjectSymbols> ObjectSymbols::openLibrary(StringRef Path,
                                                          StringRef BuildID) {
  if (BuildID.size() > 2 && all_of(BuildID, isHexDigit))
    if (auto Separate =
            open("/usr/lib/debug/.build-id/" + BuildID.take_front(2) + "/" +
                 BuildID.drop_front(2) + ".debug"))
      return Separate;
  auto OpenIfSame = [&](const Twine &Candidate) {
    std::unique_ptr<ObjectSymbols> Library = open(Candidate);
    if (Library &&
        toHex(getBuildID(Library->File.get()), /*LowerCase=*/true) != BuildID)
      Library.reset();
    return Library;
  };
  // In this process, a path under /proc/self would name something else.
  if (Path.starts_with("/proc/"))
    return nullptr;
  std::unique_ptr<ObjectSymbols> Library = OpenIfSame(Path);
  // A cross compiler may have the very file of a far machine's.
  std::error_code EC;
  if (!Library && !BuildID.empty())
    for (sys::fs::directory_iterator Entry("/usr", EC), End;
         !Library && !EC && Entry != End; Entry.increment(EC))
      if (Entry->path().ends_with("-linux-gnu"))
        Library =
            OpenIfSame(Entry->path() + "/lib/" + sys::path::filename(Path));
  return Library;
}

std::string ObjectSymbols::symbolAt(SectionedAddress Where) const {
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
      // Arm's $x and $d only mark where code and data start.
      if (Name.starts_with("$") && Each.getType() == ELF::STT_NOTYPE)
        continue;
      if (!Name.empty() && (Best.empty() || Name.size() < Best.size()))
        Best = Name;
    }
  }
  return abbreviate(Best, MaxNameBytes);
}

std::vector<SourceLocation> ObjectSymbols::locate(SectionedAddress Where) {
  if (!Debug)
    Debug = DWARFContext::create(*File,
                                 DWARFContext::ProcessDebugRelocations::Process,
                                 nullptr, "", consumeError, consumeError);
  constexpr auto FullPaths =
      DILineInfoSpecifier::FileLineInfoKind::AbsoluteFilePath;
  DIInliningInfo Chain = Debug->getInliningInfoForAddress(
      Where, {FullPaths, DINameKind::LinkageName});
  // In an object file every section starts at zero, and the search for a
  // function by address ignores sections. So it may find another function's
  // inlining.
  std::string Symbol = symbolAt(Where);
  unsigned Depth = Chain.getNumberOfFrames();
  if (!Depth || (File->isRelocatableObject() &&
                 !StringRef(Symbol).split('.').first.contains(
                     Chain.getFrame(Depth - 1).FunctionName))) {
    Chain.resize(0);
    Chain.addFrame(
        Debug->getLineInfoForAddress(Where, {FullPaths, DINameKind::None})
            .value_or(DILineInfo()));
    Depth = 1;
  }

  std::vector<SourceLocation> Locations;
  for (unsigned I = 0; I != Depth; ++I) {
    bool IsOutermost = I + 1 == Depth;
    if (I >= MaxInlinedCalls && !IsOutermost)
      continue;
    const DILineInfo &Info = Chain.getFrame(I);
    StringRef Name =
        IsOutermost && !Symbol.empty() ? Symbol : Info.FunctionName;
    Locations.emplace_back(
        Name == DILineInfo::BadString ? "" : abbreviate(Name, MaxNameBytes),
        Info.Line ? abbreviate(Info.FileName) : "", Info.Line);
  }
  return Locations;
}

} // namespace outboard
