//===- SignatureParserTest.cpp - Signatures in C's syntax -----------------===//

#include "C/Handles.h"

#include "llvm/Support/FormatVariadic.h"

#include <random>

namespace outboard::test {
namespace {

/// Its spelling, or the error.
std::string respell(const std::string &Text) {
  const outboard_type *Type = nullptr;
  if (outboard_error *Err = outboard_signature_parse(Text.c_str(), &Type))
    return messageOf(Err);
  return Owned<const outboard_type>(Type, outboard_signature_free)->spelling;
}

const std::pair<const char *, const char *> Declarations[] = {
    {"void()", "void(void)"},
    {" int\tmain (int argc,\r\n char**argv);", "int(int, char **)"},
    {"char const*(long unsigned int, size_t n)",
     "const char *(long unsigned int, size_t)"},
    {"void(double *restrict y, const double x[], float m[n][4])",
     "void(double *, const double *, float (*)[4])"},
    {"int(int (*compare)(const void *, const void *), int f(int))",
     "int(int (*)(const void *, const void *), int (*)(int))"},
    {"void (*signal(int, void (*)(int)))(int)",
     "void (*(int, void (*)(int)))(int)"},
    {"struct { int x, *y; char z[3]; }(struct File *, enum Mode, char *const "
     "*)",
     "struct { int; int *; char[3]; }(struct File *, enum Mode, char *const "
     "*)"},
};

TEST(SignatureParser, ReadsDeclarationsAndItsOwnSpellings) {
  for (auto [Text, Spelling] : Declarations) {
    EXPECT_EQ(respell(Text), Spelling);
    EXPECT_EQ(respell(Spelling), Spelling);
  }
}

TEST(SignatureParser, LaysStructsOutAsCDoes) {
  auto Type = create(outboard_signature_free, outboard_signature_parse,
                     "uint16_t(struct { char a; double b; short c[3]; })");
  EXPECT_EQ(Type->target->kind, OUTBOARD_TYPE_UNSIGNED);
  EXPECT_EQ(Type->target->size, 2U);
  ASSERT_EQ(Type->member_count, 1U);
  const outboard_type &Struct = *Type->members[0];
  EXPECT_EQ(Struct.size, 24U);
  ASSERT_EQ(Struct.member_count, 3U);
  EXPECT_EQ(Struct.members[1]->offset, 8U);
  EXPECT_EQ(Struct.members[2]->offset, 16U);
  EXPECT_EQ(Struct.members[2]->size, 6U);
}

TEST(SignatureParser, SaysWhatIsWrong) {
  std::string Doubling = "int";
  for (int Level = 0; Level != 28; ++Level)
    Doubling = llvm::formatv("struct {{ {0} a, b; }", Doubling);
  const std::pair<std::string, const char *> Mistakes[] = {
      {"", "expected a type at the end"},
      {"int", "not a function's type"},
      {"int(int", "expected ')' at the end"},
      {"int(int) int", "expected the end before 'int'"},
      {"int(doubel *)", "unknown type 'doubel'"},
      {"int(short long)", "'short long' is not a type"},
      {"int(int, void)", "no value of type 'void'"},
      {"int(struct Point)", "can only be pointed to"},
      {"int(union { int a; })", "a union"},
      {"int(double complex)", "a complex number"},
      {"int(const char *, ...)", "list the promoted arguments"},
      {"int(struct { char a[99999999999999999]; })", "cannot read"},
      {"int(int" + std::string(100000, '*') + ")", "too deep"},
      {"int" + std::string(100000, '('), "too deep"},
      {"int(" + Doubling + ")", "too large"}};
  for (const auto &[Text, Cause] : Mistakes)
    EXPECT_THAT(respell(Text), testing::HasSubstr(Cause));
}

TEST(SignatureParser, ADamagedOneIsRefusedOrMakesSense) {
  std::minstd_rand Random(testing::UnitTest::GetInstance()->random_seed());
  constexpr llvm::StringRef Marks = "()[]{}*,; 0";
  for (int Round = 0; Round != 3000; ++Round) {
    std::string Text = Declarations[Round % std::size(Declarations)].first;
    for (int Edit = 0; Edit != 2; ++Edit)
      Text.replace(Random() % Text.size(), Random() % 3, 1,
                   Marks[Random() % Marks.size()]);
    std::string Spelling = respell(Text);
    if (!Spelling.starts_with("cannot read the signature")) {
      EXPECT_EQ(respell(Spelling), Spelling) << Text;
    }
  }
}

} // namespace
} // namespace outboard::test
