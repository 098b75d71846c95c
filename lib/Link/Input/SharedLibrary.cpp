//===- SharedLibrary.cpp - A shared library's symbols ---------------------===//

#include "Link/Input/SharedLibrary.h"

#include "llvm/Support/DJB.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace llvm::ELF;
using llvm::object::ELF64LE;

namespace outboard {

Expected<std::unique_ptr<SharedLibrary>>
SharedLibrary::parse(MemoryBufferRef File) {
  std::unique_ptr<SharedLibrary> Library(new SharedLibrary(File));
  if (Error Err = Library->readSectionTable())
    return Err;
  if (Error Err = Library->readDynamicSection())
    return Err;
  if (Error Err = Library->readSymbols())
    return Err;
  Library->measureThreadLocals();
  return Library;
}

std::unique_ptr<SharedLibrary> SharedLibrary::tryToRead(FileStore &Files,
                                                        const Twine &Path) {
  std::optional<MemoryBufferRef> File =
      expectedToOptional(Files.open(Path.str()));
  if (!File ||
      expectedToOptional(identifyInput(*File)) != InputKind::SharedLibrary)
    return nullptr;
  return expectedToOptional(parse(*File)).value_or(nullptr);
}

StringRef SharedLibrary::neededName() const {
  return Soname.empty() ? sys::path::filename(name()) : Soname;
}

bool SharedLibrary::mayPrecedeProgram(const Target &Arch, StringRef Soname) {
  return is_contained(
             {"libc.so.6", "libm.so.6", "libstdc++.so.6", "libgcc_s.so.1"},
             Soname) ||
         Soname == Arch.Loader;
}

bool SharedLibrary::needsExecutableStack() const {
  for (const ELF64LE::Phdr &Segment :
       recordsIn<ELF64LE::Phdr>(buffer().getBuffer().substr(header().e_phoff))
           .take_front(header().e_phnum))
    if (Segment.p_type == PT_GNU_STACK)
      return Segment.p_flags & PF_X;
  // So the loader takes it.
  return true;
}

Error SharedLibrary::readDynamicSection() {
  const ELFSection *Dynamic = findSection(SHT_DYNAMIC);
  if (!Dynamic)
    return corrupt("a shared library needs a dynamic section");
  StringTable Strings;
  if (Error Err = readStringTable(Dynamic->sh_link, Strings))
    return Err;

  for (const ELF64LE::Dyn &Entry :
       recordsIn<ELF64LE::Dyn>(contents(*Dynamic))) {
    if (Entry.getTag() == DT_NULL)
      break;
    if (Entry.getTag() == DT_SONAME)
      Soname = Strings[Entry.getVal()];
    if (Entry.getTag() == DT_RUNPATH || Entry.getTag() == DT_RPATH)
      RunPath = Strings[Entry.getVal()];
    if (Entry.getTag() == DT_NEEDED)
      Dependencies.push_back(Strings[Entry.getVal()]);
    if (Entry.getTag() == DT_FLAGS_1 && (Entry.getVal() & DF_1_PIE))
      return inputError(buffer(), "is an executable, not an object file; pass "
                                  "the objects that it was linked from");
  }
  return Error::success();
}

Error SharedLibrary::readSymbols() {
  const ELFSection *Table = findSection(SHT_DYNSYM);
  if (!Table)
    return Error::success();
  if (Error Err = readStringTable(Table->sh_link, Names))
    return Err;
  Symbols = recordsIn<ELFSymbol>(contents(*Table));
  if (const ELFSection *Section = findSection(SHT_GNU_versym))
    Versions = recordsIn<ELF64LE::Half>(contents(*Section));
  if (Error Err = readVersionNames())
    return Err;
  return readHashTable();
}

Error SharedLibrary::readHashTable() {
  const ELFSection *Section = findSection(SHT_GNU_HASH);
  if (!Section) {
    for (auto [Index, Symbol] : enumerate(Symbols))
      ByName[Names[Symbol.st_name]].push_back(Index);
    return Error::success();
  }

  constexpr size_t HeaderWords = 4;
  ArrayRef<ELFWord> Words = recordsIn<ELFWord>(contents(*Section));
  if (Words.size() < HeaderWords)
    return corrupt("the symbol hash table is too short");
  uint64_t BucketCount = Words[0];
  uint64_t BucketsStart = HeaderWords + 2 * uint64_t(Words[2]);
  FirstHashed = Words[1];
  if (BucketsStart + BucketCount > Words.size() || FirstHashed > Symbols.size())
    return corrupt("the symbol hash table is too short");
  BloomFilter = recordsIn<support::ulittle64_t>(contents(*Section))
                    .slice(HeaderWords / 2, Words[2]);
  Buckets = Words.slice(BucketsStart, BucketCount);
  Chains = Words.drop_front(BucketsStart + BucketCount)
               .take_front(Symbols.size() - FirstHashed);
  return Error::success();
}

Error SharedLibrary::readVersionNames() {
  const ELFSection *Section = findSection(SHT_GNU_verdef);
  if (!Section)
    return Error::success();
  StringRef Bytes = contents(*Section);
  for (uint64_t Offset = 0;;) {
    const auto *Version = recordAt<ELF64LE::Verdef>(Bytes, Offset);
    const auto *Name =
        Version ? recordAt<ELF64LE::Verdaux>(Bytes, Offset + Version->vd_aux)
                : nullptr;
    if (!Name)
      return corrupt("a version definition lies outside its section");
    size_t Index = Version->vd_ndx & VERSYM_VERSION;
    if (Index > VER_NDX_GLOBAL) {
      VersionNames.resize(std::max(VersionNames.size(), Index + 1));
      VersionNames[Index] = Names[Name->vda_name];
    }
    if (!Version->vd_next)
      return Error::success();
    Offset += Version->vd_next;
  }
}

void SharedLibrary::measureThreadLocals() {
  for (const ELFSection &Section : sections()) {
    if (!(Section.sh_flags & SHF_TLS))
      continue;
    ThreadLocalBytes = SaturatingAdd<uint64_t>(
        ThreadLocalBytes, Section.sh_size, Section.sh_addralign);
    if (isPowerOf2_64(Section.sh_addralign))
      ThreadLocalAlignment =
          std::max<uint64_t>(ThreadLocalAlignment, Section.sh_addralign);
  }
}

uint16_t SharedLibrary::versionOf(uint32_t Index) const {
  return Index < Versions.size() ? uint16_t(Versions[Index])
                                 : uint16_t(VER_NDX_GLOBAL);
}

std::optional<SharedLibrary::Definition>
SharedLibrary::match(uint32_t Index, StringRef Name, StringRef Version) const {
  const ELFSymbol &Symbol = Symbols[Index];
  if (Symbol.isUndefined() || Symbol.getBinding() == STB_LOCAL ||
      Names[Symbol.st_name] != Name)
    return std::nullopt;
  size_t Number = versionOf(Index) & VERSYM_VERSION;
  StringRef Found = Number < VersionNames.size() ? VersionNames[Number] : "";
  bool IsDefault = !(versionOf(Index) & VERSYM_HIDDEN);
  if (Version.empty() ? !IsDefault : Version != Found)
    return std::nullopt;
  return Definition{&Symbol, Found};
}

SharedLibrary::Query::Query(StringRef VersionedName) {
  std::tie(Name, Version) = VersionedName.split('@');
  Hash = djbHash(Name);
}

std::optional<SharedLibrary::Definition>
SharedLibrary::find(const Query &Wanted) const {
  auto [Name, Version, Hash] = Wanted;
  if (Buckets.empty()) {
    for (uint32_t Index : ByName.lookup(Name))
      if (std::optional<Definition> Found = match(Index, Name, Version))
        return Found;
    return std::nullopt;
  }

  // One of the filter's two bits is enough to turn most names away. Its size is
  // a power of two.
  if (!BloomFilter.empty() &&
      !(BloomFilter[Hash / 64 & (BloomFilter.size() - 1)] >> Hash % 64 & 1))
    return std::nullopt;

  // A chain holds its symbols' hashes, with the low bit marking the last.
  uint32_t First = Buckets[Hash % Buckets.size()];
  if (First == 0 || First < FirstHashed)
    return std::nullopt;
  for (size_t Link = First - FirstHashed; Link < Chains.size(); ++Link) {
    if ((Chains[Link] | 1) == (Hash | 1))
      if (auto Found = match(FirstHashed + Link, Name, Version))
        return Found;
    if (Chains[Link] & 1)
      break;
  }
  return std::nullopt;
}

void SharedLibrary::forEachDefinition(
    function_ref<void(StringRef, const ELFSymbol &)> Visit) const {
  for (const ELFSymbol &Symbol : Symbols.drop_front(FirstHashed))
    if (Symbol.isDefined() && !Symbol.isAbsolute() &&
        Symbol.getBinding() != STB_LOCAL)
      Visit(Names[Symbol.st_name], Symbol);
}

void SharedLibrary::forEachOpenReference(
    function_ref<void(StringRef, const ELFSymbol &)> Visit) const {
  // Undefined symbols aren't hashed, so they come first. A table with no
  // chains says nothing about where they end.
  size_t End = Chains.empty() ? Symbols.size() : FirstHashed;
  for (uint32_t Index = 1; Index < End; ++Index)
    if (Symbols[Index].isUndefined() && versionOf(Index) <= VER_NDX_GLOBAL)
      Visit(Names[Symbols[Index].st_name], Symbols[Index]);
}

} // namespace outboard
