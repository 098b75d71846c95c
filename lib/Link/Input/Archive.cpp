//===- Archive.cpp - Static libraries -------------------------------------===//

#include "Link/Input/Archive.h"

#include "Link/Input/ObjectFile.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace outboard {

namespace {
struct MemberHeader {
  char Name[16];
  char DateOwnerAndMode[32];
  char Size[10];
  char End[2];
};
} // namespace

static constexpr uint64_t MagicSize = 8;

template <size_t Size> static StringRef field(const char (&Text)[Size]) {
  return StringRef(Text, Size).rtrim(' ');
}

/// Whether an entry is the archive's own bookkeeping rather than a member.
static bool isTable(StringRef Name) {
  return Name == "/" || Name == "//" || Name == "/SYM64/" ||
         Name.starts_with("__.SYMDEF");
}

Error Archive::corrupt(const Twine &Cause) const {
  return inputError(File, "truncated or corrupt archive: " + Cause);
}

Expected<Archive::RawMember> Archive::readEntry(MemberId Offset) const {
  const auto *Header = recordAt<MemberHeader>(File.getBuffer(), Offset);
  uint64_t Size = 0;
  if (!Header || field(Header->End) != "`\n" ||
      field(Header->Size).getAsInteger(10, Size))
    return corrupt("no member starts at offset " + Twine(Offset));

  StringRef Name = field(Header->Name);
  if (isThin() && !isTable(Name))
    Size = 0;
  uint64_t Start = Offset + sizeof(MemberHeader);
  StringRef Contents = File.getBuffer().substr(Start, Size);
  if (Contents.size() != Size)
    return corrupt("the member at offset " + Twine(Offset) +
                   " runs past the end");

  // BSD keeps a long name in front of the contents.
  uint64_t NameSize = 0;
  if (Name.starts_with("#1/") && !Name.substr(3).getAsInteger(10, NameSize)) {
    Name = Contents.take_front(NameSize).rtrim('\0');
    Contents = Contents.substr(NameSize);
  }
  return RawMember{Name, Contents, alignTo(Start + Size, 2)};
}

Expected<Archive> Archive::parse(MemoryBufferRef File, FileStore &Files) {
  Archive Result(File, Files);
  Result.FirstMember = MagicSize;
  while (Result.FirstMember < File.getBufferSize()) {
    Expected<RawMember> Table = Result.readEntry(Result.FirstMember);
    if (!Table)
      return Table.takeError();
    if (!isTable(Table->Name))
      break;
    if (Table->Name == "//") {
      Result.LongNames = Table->Contents;
    } else if (Table->Name.starts_with("/")) {
      Result.Index = Table->Contents;
      Result.IndexWordSize = Table->Name == "/" ? 4 : 8;
    }
    Result.FirstMember = Table->Next;
  }
  return Result;
}

Expected<std::vector<Archive::IndexEntry>> Archive::readIndex() const {
  if (!IndexWordSize)
    return buildIndex();

  // A count, that many offsets, and then that many names.
  auto Word = [&](uint64_t Position) -> uint64_t {
    const char *At = Index.data() + Position * IndexWordSize;
    return IndexWordSize == 4 ? support::endian::read32be(At)
                              : support::endian::read64be(At);
  };
  uint64_t Capacity = Index.size() / IndexWordSize;
  if (Capacity == 0 || Word(0) >= Capacity)
    return corrupt("the symbol index is too short");
  std::vector<IndexEntry> Entries(Word(0));
  StringRef Names = Index.drop_front((Entries.size() + 1) * IndexWordSize);
  for (auto [Position, Entry] : enumerate(Entries)) {
    if (Names.empty())
      return corrupt("the symbol index is too short");
    std::tie(Entry.Symbol, Names) = Names.split('\0');
    Entry.Member = Word(Position + 1);
  }
  return Entries;
}

Expected<std::vector<Archive::IndexEntry>> Archive::buildIndex() const {
  Expected<std::vector<MemberId>> Members = members();
  if (!Members)
    return Members.takeError();
  std::vector<IndexEntry> Entries;
  for (MemberId Member : *Members) {
    Expected<MemoryBufferRef> Bytes = open(Member);
    if (!Bytes)
      return Bytes.takeError();
    Expected<std::unique_ptr<ObjectFile>> Object = ObjectFile::parse(*Bytes);
    if (!Object)
      return Object.takeError();
    ArrayRef<ELFSymbol> Symbols = (*Object)->symbols();
    for (uint32_t I = (*Object)->firstGlobal(); I < Symbols.size(); ++I)
      if (Symbols[I].isDefined())
        Entries.push_back({(*Object)->symbolName(I), Member});
  }
  return Entries;
}

Expected<std::vector<Archive::MemberId>> Archive::members() const {
  std::vector<MemberId> Members;
  for (MemberId Offset = FirstMember; Offset < File.getBufferSize();) {
    Expected<RawMember> Member = readEntry(Offset);
    if (!Member)
      return Member.takeError();
    Members.push_back(std::exchange(Offset, Member->Next));
  }
  return Members;
}

Expected<MemoryBufferRef> Archive::open(MemberId Id) const {
  Expected<RawMember> Member = readEntry(Id);
  if (!Member)
    return Member.takeError();

  // A long name is "/offset". A thin archive adds ":offset" for a member of an
  // ordinary archive that was put into it.
  StringRef Name = Member->Name;
  std::optional<MemberId> Nested;
  if (Name.consume_front("/")) {
    uint64_t Offset = 0;
    if (Name.consumeInteger(10, Offset) || Offset >= LongNames.size() ||
        (Name.consume_front(":") && Name.consumeInteger(10, Nested.emplace())))
      return corrupt("the member at offset " + Twine(Id) + " has no name");
    Name = LongNames.substr(Offset).split('\n').first;
  }
  Name.consume_back("/");

  if (isThin())
    return openExternal(Name, Nested);
  return MemoryBufferRef(Member->Contents,
                         Files->save(name() + "(" + Name + ")"));
}

Expected<MemoryBufferRef>
Archive::openExternal(StringRef Name, std::optional<MemberId> Nested) const {
  SmallString<128> Path;
  if (sys::path::is_relative(Name))
    Path = sys::path::parent_path(name());
  sys::path::append(Path, Name);
  Expected<MemoryBufferRef> Bytes = Files->open(Path);
  if (!Bytes)
    return inputError(File, toString(Bytes.takeError()));
  if (!Nested)
    return MemoryBufferRef(Bytes->getBuffer(),
                           Files->save(name() + "(" + Name + ")"));

  if (!Bytes->getBuffer().starts_with("!<arch>\n"))
    return corrupt(Name + " should be an ordinary archive");
  Expected<Archive> Inner = parse(*Bytes, *Files);
  if (!Inner)
    return Inner.takeError();
  return Inner->open(*Nested);
}

} // namespace outboard
