//===- InputsTest.cpp - Parsing what a link is given ----------------------===//

#include "Link/Input/LinkerScript.h"
#include "Link/Resolve/Resolution.h"
#include "Link/Resolve/StartupObject.h"
#include "Matchers.h"

#include "llvm/Support/FormatVariadic.h"

#include <random>

using namespace llvm;
using namespace outboard;
using namespace outboard::test;
using testing::Contains;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::StartsWith;

namespace {

std::string member(StringRef Name, StringRef Contents) {
  return formatv("{0,-48}{1,-10}`\n{2}{3}", Name, Contents.size(), Contents,
                 Contents.size() % 2 ? "\n" : "");
}

TEST(LinkerScript, GivesItsInputsInOrder) {
  LinkerScript Script = Must(parseLinkerScript(
      {"/* a ( comment */ OUTPUT_FORMAT(elf64-x86-64) SEARCH_DIR(\"=/my dir\");"
       "GROUP(a.so, AS_NEEDED ( -lb ))INPUT(c.o)",
       "script"}));
  EXPECT_THAT(Script.LibraryDirectories, ElementsAre("/my dir"));
  EXPECT_THAT(Script.Inputs, ElementsAre(FieldsAre(LinkInput::StartGroup, ""),
                                         FieldsAre(LinkInput::File, "a.so"),
                                         FieldsAre(LinkInput::Library, "b"),
                                         FieldsAre(LinkInput::EndGroup, ""),
                                         FieldsAre(LinkInput::File, "c.o")));
}

TEST(ObjectFile, RejectsEveryTruncation) {
  StringRef Whole = startupObject(outboard::Target::host()).getBuffer();
  EXPECT_EQ(messageOf(ObjectFile::parse({Whole, "cut.o"})), "");
  for (size_t Size = 0; Size < Whole.size(); ++Size)
    ASSERT_THAT(messageOf(ObjectFile::parse({Whole.take_front(Size), "cut.o"})),
                StartsWith("cut.o: "))
        << Size;
}

TEST(ObjectFile, KeepsItsIndicesInRangeWhateverIsDamaged) {
  std::mt19937 Random(1); // NOLINT(bugprone-random-generator-seed)
  for (int Round = 0; Round < 5000; ++Round) {
    std::string Bytes =
        startupObject(outboard::Target::host()).getBuffer().str();
    for (int Damage = 0; Damage < 3; ++Damage)
      Bytes[Random() % Bytes.size()] = Random();
    auto Object = ObjectFile::parse({Bytes, "damaged.o"});
    if (!Object) {
      ASSERT_THAT(messageOf(Object.takeError()), StartsWith("damaged.o: "));
      continue;
    }
    for (uint32_t Symbol = 0; Symbol < (*Object)->symbols().size(); ++Symbol)
      ASSERT_LT((*Object)->sectionOf(Symbol), (*Object)->sections().size());
  }
}

TEST(Archive, NamesMembersAndIndexesThemIfNobodyHas) {
  StringRef Object = startupObject(outboard::Target::host()).getBuffer();
  std::string Bytes = "!<arch>\n" + member("//", "a-rather-long-name.o/\n") +
                      member("/0", Object);
  FileStore Files;
  Archive Library = Must(Archive::parse({Bytes, "lib.a"}, Files));
  std::vector<Archive::MemberId> Members = Must(Library.members());
  ASSERT_EQ(Members.size(), 1U);
  MemoryBufferRef Member = Must(Library.open(Members[0]));
  EXPECT_EQ(Member.getBufferIdentifier(), "lib.a(a-rather-long-name.o)");
  EXPECT_EQ(Member.getBuffer(), Object);
  EXPECT_THAT(Must(Library.readIndex()),
              Contains(FieldsAre(StartSymbol, Members[0])));
}

TEST(Archive, RejectsAnIndexThatCountsMoreThanItHolds) {
  std::string Bytes = "!<arch>\n" + member("/", "\x7f\xff\xff\xffname");
  FileStore Files;
  EXPECT_THAT(
      messageOf(Must(Archive::parse({Bytes, "lib.a"}, Files)).readIndex()),
      HasSubstr("lib.a: truncated or corrupt archive"));
}

TEST(SharedLibrary, FindsEveryDefinitionThroughItsHashTable) {
  FileStore Files;
  std::optional<std::string> Path =
      SearchPath(outboard::Target::host(), {}).findFile("libstdc++.so.6");
  ASSERT_TRUE(Path);
  auto Library = Must(SharedLibrary::parse(Must(Files.open(*Path))));
  EXPECT_EQ(Library->soname(), "libstdc++.so.6");
  EXPECT_EQ(Library->find({"_Znwm"})->Version, "GLIBCXX_3.4");
  EXPECT_TRUE(Library->find({"_Znwm@GLIBCXX_3.4"}));
  EXPECT_FALSE(Library->find({"_Znwm@GLIBCXX_3.4.1"}));
  EXPECT_FALSE(Library->find({"malloc"})) << "it only refers to that";

  size_t Vtables = 0;
  Library->forEachDefinition([&](StringRef Name, const ELFSymbol &) {
    if (Name.starts_with("_ZTV")) {
      EXPECT_TRUE(Library->find(Name)) << Name.str();
      ++Vtables;
    }
  });
  EXPECT_GT(Vtables, 100U);
}

} // namespace
