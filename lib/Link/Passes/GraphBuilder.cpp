//===- GraphBuilder.cpp - From ELF objects to one LinkGraph ---------------===//

#include "Link/Passes/GraphBuilder.h"

#include "Link/Input/InputFile.h"
#include "Support/Demangle.h"

#include "llvm/Object/ELF.h"

using namespace llvm;
using namespace llvm::ELF;
using namespace llvm::jitlink;
using orc::ExecutorAddr;
using orc::MemProt;

namespace outboard {

//===----------------------------------------------------------------------===//
// Sections
//===----------------------------------------------------------------------===//

static bool isLoaded(const ObjectFile &File, uint32_t Index) {
  const ELFSection &Header = File.sections()[Index];
  // These two have to be merged to be of use, and nothing here would read them.
  // Unwinders that know SFrame fall back on .eh_frame.
  return (Header.sh_flags & SHF_ALLOC) && !(Header.sh_flags & SHF_EXCLUDE) &&
         Header.sh_type != SHT_NULL &&
         !is_contained({".note.gnu.property", ".sframe"},
                       File.sectionName(Index));
}

/// Whether Name is Family, or Family and then a dot and anything.
static bool belongsTo(StringRef Name, StringRef Family) {
  return Name.consume_front(Family) && (Name.empty() || Name.front() == '.');
}

static StringRef outputName(const Target &Arch, const ELFSection &Header,
                            StringRef Name) {
  if (Header.sh_flags & SHF_TLS)
    return Header.sh_type == SHT_NOBITS ? section::ThreadZeroFill
                                        : section::ThreadData;
  static constexpr StringRef Families[] = {
      ".text.unlikely", ".text.exit",       ".text.startup", ".text.hot",
      ".text",          ".rodata",          ".data.rel.ro",  ".data",
      ".bss",           ".gcc_except_table"};
  for (ArrayRef<StringRef> List : {ArrayRef(Families), Arch.SectionFamilies})
    for (StringRef Family : List)
      if (belongsTo(Name, Family))
        return Family;
  return Name;
}

static MemProt protectionOf(const ELFSection &Header, StringRef Output) {
  // These are writable only so that a loader can relocate them.
  bool IsFixedAfterLink =
      Output == ".data.rel.ro" || (Header.sh_flags & SHF_TLS) ||
      is_contained({SHT_INIT_ARRAY, SHT_FINI_ARRAY, SHT_PREINIT_ARRAY},
                   Header.sh_type);
  MemProt Protection = MemProt::Read;
  if ((Header.sh_flags & SHF_WRITE) && !IsFixedAfterLink)
    Protection |= MemProt::Write;
  if (Header.sh_flags & SHF_EXECINSTR)
    Protection |= MemProt::Exec;
  return Protection;
}

void ObjectInGraph::forEachPlacedSection(
    function_ref<void(uint32_t, const Block &)> Visit) const {
  for (auto [Index, B] : enumerate(Blocks))
    if (B && !(File->sections()[Index].sh_flags & SHF_TLS))
      Visit(Index, *B);
}

void ObjectInGraph::forEachSymbolElsewhere(
    function_ref<void(uint32_t, Symbol &)> Visit) const {
  for (uint32_t Index = HasThreadLocals ? 1 : File->firstGlobal();
       Index < Symbols.size(); ++Index)
    if (Symbols[Index] && File->symbols()[Index].isDefined() &&
        (File->isThreadLocal(Index) || !Blocks[File->sectionOf(Index)]))
      Visit(Index, *Symbols[Index]);
}

void ObjectInGraph::describePlaces(LoadedObject &Loaded,
                                   bool ForDebugger) const {
  forEachPlacedSection([&](uint32_t Index, const Block &B) {
    Loaded.Sections.push_back({Index, B.getAddress().getValue(), B.getSize()});
  });
  if (!ForDebugger)
    return;
  Loaded.PointerRelocation = File->target().PointerRelocation;
  forEachSymbolElsewhere([&](uint32_t Index, const Symbol &Linked) {
    Loaded.Symbols.push_back({Index, Linked.getAddress().getValue()});
  });
}

ExecutorAddr GraphBuilder::nextAddress(uint64_t Size, uint64_t Alignment) {
  uint64_t Address = alignTo(NextAddress, Alignment);
  // Even an empty block takes a byte, so that no two have the same place.
  NextAddress = Address + std::max<uint64_t>(Size, 1);
  return ExecutorAddr(Address);
}

Expected<ObjectInGraph> GraphBuilder::addSections(const ObjectFile &File,
                                                  const BitVector &Discarded) {
  ObjectInGraph Object = {&File};
  Object.Blocks.resize(File.sections().size());
  Object.Symbols.resize(File.symbols().size());

  for (auto [Index, Header] : enumerate(File.sections())) {
    if (Discarded[Index] || !isLoaded(File, Index))
      continue;
    StringRef Name = outputName(File.target(), Header, File.sectionName(Index));
    if (!(Header.sh_flags & SHF_TLS) && (belongsTo(Name, section::ThreadData) ||
                                         Name == section::ThreadZeroFill))
      return File.corrupt("section " + Name + " is not thread-local");
    Section &Output = getSection(G, Name, protectionOf(Header, Name));
    uint64_t Alignment = std::max<uint64_t>(Header.sh_addralign, 1);

    Object.HasThreadLocals |= bool(Header.sh_flags & SHF_TLS);
    Block *&B = Object.Blocks[Index];
    if (Name == section::EHFrame) {
      Expected<EHFrameSection> Records =
          EHFrameSection::select(File, Index, Discarded);
      if (!Records)
        return Records.takeError();
      if (!Records->size())
        continue;
      // Padding between two objects' records would end the table.
      B = &G.createMutableContentBlock(Output,
                                       G.allocateBuffer(Records->size()),
                                       nextAddress(Records->size(), 1), 1, 0);
      Records->copyTo(B->getAlreadyMutableContent().data());
      Object.EHFrames.emplace_back(Index, std::move(*Records));
    } else if (Header.sh_type == SHT_NOBITS) {
      B = &G.createZeroFillBlock(Output, Header.sh_size,
                                 nextAddress(Header.sh_size, Alignment),
                                 Alignment, 0);
    } else {
      StringRef Bytes = File.contents(Header);
      B = &G.createContentBlock(Output, {Bytes.data(), Bytes.size()},
                                nextAddress(Bytes.size(), Alignment), Alignment,
                                0);
    }
  }
  return Object;
}

//===----------------------------------------------------------------------===//
// Symbols
//===----------------------------------------------------------------------===//

static Symbol &addConstant(LinkGraph &G, uint64_t Value) {
  return G.addAbsoluteSymbol(orc::SymbolStringPtr(), ExecutorAddr(Value), 0,
                             Linkage::Strong, Scope::Local, /*IsLive=*/true);
}

Expected<Symbol *> GraphBuilder::define(const ObjectInGraph &Object,
                                        uint32_t Index) {
  const ELFSymbol &Raw = Object.File->symbols()[Index];
  Block *B = Object.Blocks[Object.File->sectionOf(Index)];
  if (!B)
    return &addConstant(G, Raw.st_value);
  if (Raw.st_value > B->getSize())
    return Object.File->corrupt("symbol " +
                                displayName(Object.File->symbolName(Index)) +
                                " lies outside its section");

  bool IsIndirect = Raw.getType() == STT_GNU_IFUNC;
  Symbol &Result = G.addAnonymousSymbol(
      *B, Raw.st_value,
      std::min<uint64_t>(Raw.st_size, B->getSize() - Raw.st_value),
      IsIndirect || Raw.getType() == STT_FUNC, /*IsLive=*/true);
  HasIndirectFunctions |= IsIndirect;
  if (IsIndirect)
    Result.setTargetFlags(IsIndirectFunction);
  return &Result;
}

Symbol &GraphBuilder::defineCommon(const ObjectInGraph &Object, uint32_t Index,
                                   uint64_t Alignment) {
  const ELFSymbol &Raw = Object.File->symbols()[Index];
  Section &Output =
      Raw.getType() == STT_TLS
          ? getSection(G, section::ThreadZeroFill, MemProt::Read)
          : getSection(G,
                       Raw.st_shndx == SHN_COMMON
                           ? ".bss"
                           : Object.File->target().LargeCommonSection,
                       MemProt::Read | MemProt::Write);
  Alignment = std::max<uint64_t>(Alignment, 1);
  Block &B = G.createZeroFillBlock(
      Output, Raw.st_size, nextAddress(Raw.st_size, Alignment), Alignment, 0);
  return G.addAnonymousSymbol(B, 0, Raw.st_size, false, /*IsLive=*/true);
}

Symbol &GraphBuilder::offsetOrigin() {
  if (!OffsetOrigin) {
    Block &B = G.createContentBlock(
        getSection(G, section::OffsetOrigin, MemProt::Read), NullPointer,
        ExecutorAddr(), 8, 0);
    OffsetOrigin = &G.addAnonymousSymbol(B, 0, 0, false, /*IsLive=*/true);
  }
  return *OffsetOrigin;
}

Symbol *GraphBuilder::findReserved(StringRef Name) {
  if (Name == "_GLOBAL_OFFSET_TABLE_")
    return &offsetOrigin();
  // Offsets in the module become offsets from the thread pointer.
  if (Name == "_TLS_MODULE_BASE_")
    return &addConstant(G, 0);
  return nullptr;
}

/// Equal literals have one address in a native program. Gives the first copy of
/// the string that holds Offset, and makes Offset relative to that. The other
/// copies stay where they are, unused: moving bytes would cost more than they
/// do.
Symbol *GraphBuilder::findEqualString(const ObjectInGraph &Object,
                                      uint32_t Section, uint64_t &Offset) {
  const ELFSection &Header = Object.File->sections()[Section];
  constexpr uint64_t Mergeable = SHF_MERGE | SHF_STRINGS;
  if ((Header.sh_flags & (Mergeable | SHF_WRITE | SHF_TLS)) != Mergeable ||
      Header.sh_entsize != 1 || !Object.File->relocations(Section).empty())
    return nullptr;
  StringRef Bytes = Object.File->contents(Header);
  Block &B = *Object.Blocks[Section];
  if (Offset >= Bytes.size() || Bytes.size() != B.getSize())
    return nullptr;
  // Each reference reads its string, so a very long one is left alone.
  constexpr uint64_t Longest = 4096;
  size_t Earliest = Offset - std::min(Offset, Longest);
  size_t Start = Earliest + Bytes.slice(Earliest, Offset).rfind('\0') + 1;
  size_t End = Bytes.take_front(Start + Longest).find('\0', Offset);
  if (End == StringRef::npos)
    return nullptr;

  Symbol *&First = Strings[{B.getAlignment(), hashed(Bytes.slice(Start, End))}];
  if (!First)
    First = &G.addAnonymousSymbol(B, Start, End + 1 - Start, false,
                                  /*IsLive=*/true);
  Offset -= Start;
  return First;
}

/// Leaves Destination null if the symbol's section is not part of the program.
Error GraphBuilder::findDestination(ObjectInGraph &Object, uint32_t Index,
                                    Symbol *&Destination, int64_t &Addend) {
  const ELFSymbol &Raw = Object.File->symbols()[Index];
  uint32_t Section = Object.File->sectionOf(Index);
  if (Section && !Object.Blocks[Section])
    return Error::success();

  // Against a section's symbol, it is the addend that picks the string.
  bool IsSection = Raw.getType() == STT_SECTION;
  uint64_t Offset = Raw.st_value + (IsSection ? Addend : 0);
  if (Symbol *String = findEqualString(Object, Section, Offset)) {
    Addend = Offset + (IsSection ? 0 : Addend);
    Destination = String;
    return Error::success();
  }
  if (Error Err = define(Object, Index).moveInto(Destination))
    return Err;
  Object.Symbols[Index] = Destination;
  return Error::success();
}

//===----------------------------------------------------------------------===//
// Relocations
//===----------------------------------------------------------------------===//

/// For values that come in runs.
static void appendOnce(auto &List, auto Value) {
  if (List.empty() || List.back() != Value)
    List.push_back(Value);
}

Error GraphBuilder::addRelocation(ObjectInGraph &Object, uint32_t Section,
                                  const EHFrameSection *EHFrame,
                                  bool LeavesPlain,
                                  const ELFRelocation &Relocation) {
  const ObjectFile &File = *Object.File;
  Block &B = *Object.Blocks[Section];
  uint32_t Number = Relocation.getType(false);
  uint32_t Index = Relocation.getSymbol(false);
  uint64_t Offset = Relocation.r_offset;
  // In every psABI, type zero does nothing.
  if (Number == 0)
    return Error::success();

  RelocationInfo Type = File.target().describe(Number);
  if (Type.EdgeKind == Edge::Invalid)
    return inputError(
        File.buffer(),
        "unsupported or corrupt relocation of type " + Twine(Number) + " (" +
            object::getELFRelocationTypeName(File.target().Machine, Number) +
            ") in " + File.sectionName(Section));
  if (EHFrame) {
    std::optional<uint32_t> Moved = EHFrame->translate(Offset, Type.Size);
    if (!Moved)
      return Error::success();
    Offset = *Moved;
  }
  if (B.isZeroFill() || !isUInt<32>(Offset) || Offset + Type.Size > B.getSize())
    return File.corrupt("a relocation lies outside " +
                        File.sectionName(Section));
  if (Index >= Object.Symbols.size())
    return File.corrupt("a relocation in " + File.sectionName(Section) +
                        " names a symbol that doesn't exist");
  if (LeavesPlain && Object.isPlain(Type, Index)) {
    appendOnce(Object.WithPlainRelocations, Section);
    return Error::success();
  }

  int64_t Addend = Relocation.r_addend;
  Symbol *Destination = Object.Symbols[Index];
  if (Type.TargetsOffsetOrigin)
    Destination = &offsetOrigin();
  if (!Destination)
    if (Error Err = findDestination(Object, Index, Destination, Addend))
      return Err;
  if (!Destination) {
    // Old compilers leave a dropped function's tables outside its group.
    if (EHFrame || belongsTo(File.sectionName(Section), ".gcc_except_table"))
      return Error::success();
    return make_error<ReferenceError>(
        B, Offset,
        "reference to " + displayName(File.symbolName(Index)) +
            ", whose section was discarded from the program");
  }
  B.addEdge(Type.EdgeKind, Offset, *Destination, uint64_t(Addend) + Type.Bias);
  const Edge &Added = *std::prev(B.edges().end());
  Object.MayNeedLowAddress |= File.target().needsLowAddress(Added);
  if (File.target().isThreadLocalAccess(Added))
    appendOnce(ThreadLocalUsers, &B);
  return Error::success();
}

/// Whether a pass reads or moves even its plain edges.
static bool isRewritten(StringRef Output) {
  return Output == section::EHFrame || Output == section::ThreadData ||
         Output.starts_with(".ctors") || Output.starts_with(".dtors");
}

Error GraphBuilder::addRelocations(ObjectInGraph &Object) {
  auto *NextEHFrame = Object.EHFrames.begin();
  for (uint32_t Section = 0; Section < Object.Blocks.size(); ++Section) {
    if (!Object.Blocks[Section])
      continue;
    const EHFrameSection *EHFrame = nullptr;
    if (NextEHFrame != Object.EHFrames.end() && NextEHFrame->first == Section)
      EHFrame = &NextEHFrame++->second;
    bool LeavesPlain =
        !isRewritten(Object.Blocks[Section]->getSection().getName());
    for (const ELFRelocation &Relocation : Object.File->relocations(Section))
      if (Error Err =
              addRelocation(Object, Section, EHFrame, LeavesPlain, Relocation))
        return Err;
  }
  Object.EHFrames.clear();

  // A debugger may ask for one that no code uses.
  for (uint32_t I = 1; Object.HasThreadLocals && I < Object.File->firstGlobal();
       ++I)
    if (!Object.Symbols[I] && Object.File->symbols()[I].getType() == STT_TLS &&
        Object.Blocks[Object.File->sectionOf(I)])
      if (Error Err = define(Object, I).moveInto(Object.Symbols[I]))
        return Err;
  return Error::success();
}

//===----------------------------------------------------------------------===//
// One object by itself
//===----------------------------------------------------------------------===//

static void publish(LinkGraph &G, Symbol &Defined, const ObjectFile &File,
                    uint32_t Index) {
  const ELFSymbol &Raw = File.symbols()[Index];
  bool IsInGroup = File.sections()[File.sectionOf(Index)].sh_flags & SHF_GROUP;
  Defined.setName(G.intern(withoutDefaultVersion(File.symbolName(Index))));
  Defined.setScope(Raw.getVisibility() == STV_HIDDEN ||
                           Raw.getVisibility() == STV_INTERNAL
                       ? Scope::Hidden
                       : Scope::Default);
  if (Defined.isDefined() &&
      (Raw.getBinding() != STB_GLOBAL || File.isCommon(Index) || IsInGroup))
    Defined.setLinkage(Linkage::Weak);
}

Expected<ObjectGraph>
readObjectGraph(MemoryBufferRef Bytes,
                std::shared_ptr<orc::SymbolStringPool> Names) {
  ObjectGraph Result;
  if (Error Err = ObjectFile::parse(Bytes).moveInto(Result.File))
    return Err;
  const ObjectFile &File = *Result.File;
  Result.Graph = createGraph(File.target(), File.name(), std::move(Names));
  LinkGraph &G = *Result.Graph;
  GraphBuilder Builder(G);
  ObjectInGraph &Object = Result.Contents;
  if (Error Err = Builder.addSections(File, BitVector(File.sections().size()))
                      .moveInto(Object))
    return Err;

  DenseMap<StringRef, Symbol *> ByName;
  for (uint32_t I = File.firstGlobal(); I < File.symbols().size(); ++I) {
    const ELFSymbol &Raw = File.symbols()[I];
    StringRef Name = withoutDefaultVersion(File.symbolName(I));
    Symbol *&Named = ByName[Name];
    if (Name.empty())
      return File.corrupt("a global symbol has no name");
    if (!Named && Raw.isUndefined()) {
      Named = Builder.findReserved(Name);
      if (!Named)
        Named = &G.addExternalSymbol(Name, 0, Raw.getBinding() == STB_WEAK);
    } else if (!Named) {
      if (File.isCommon(I))
        Named = &Builder.defineCommon(Object, I, Raw.st_value);
      else if (Error Err = Builder.define(Object, I).moveInto(Named))
        return Err;
      publish(G, *Named, File, I);
    }
    Object.Symbols[I] = Named;
  }
  if (Error Err = Builder.addRelocations(Object))
    return Err;
  // Nothing refers to a table of constructors, yet it must not be pruned.
  for (Block *B : Object.Blocks)
    if (B && B->getSection().getName() != section::EHFrame)
      G.addAnonymousSymbol(*B, 0, 0, false, /*IsLive=*/true);
  return Result;
}

} // namespace outboard
