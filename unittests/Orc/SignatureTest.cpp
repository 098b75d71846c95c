//===- SignatureTest.cpp - Random signatures, against a C compiler --------===//
///
/// \file
/// For each signature the compiler gets two functions. One takes the arguments,
/// checks every scalar in them, and returns a known value. The other does the
/// opposite to a function of the controller's.
///
//===----------------------------------------------------------------------===//

#include "Routes.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Program.h"

#include <cfloat>
#include <random>

using namespace llvm;
using namespace llvm::orc;
using namespace outboard;
using namespace outboard::test;

namespace {

/// By CType::Kind.
const char *const ScalarNames[] = {
    "void",     "_Bool",   "int8_t",   "uint8_t",     "int16_t",
    "uint16_t", "int32_t", "uint32_t", "int64_t",     "uint64_t",
    "__int128", "float",   "double",   "long double", "void *"};

/// A value of some type, as bytes and as C.
struct Specimen {
  struct Scalar {
    std::string Path, Literal;
    size_t Offset, Size;
  };

  /// Whether \p Other has the same, padding aside.
  bool matches(ArrayRef<char> Other) const {
    return Other.size() == Bytes.size() &&
           all_of(Scalars, [&](const Scalar &S) {
             return Other.slice(S.Offset, S.Size) ==
                    ArrayRef(Bytes).slice(S.Offset, S.Size);
           });
  }

  /// Declares it under that name.
  std::string define(const Twine &Name) const {
    std::string Text = (TypeName + " " + Name + ";").str();
    for (const Scalar &Each : Scalars)
      Text += (Name + Each.Path + " = " + Each.Literal + ";").str();
    return Text + "\n";
  }

  /// Counts what is wrong with the variable of that name.
  std::string check(const Twine &Name) const {
    std::string Text;
    for (const Scalar &Each : Scalars)
      Text +=
          ("wrong += " + Name + Each.Path + " != " + Each.Literal + ";").str();
    return Text + "\n";
  }

  CType Type;
  std::string TypeName;
  std::vector<char> Bytes;
  std::vector<Scalar> Scalars;
};

struct Trial {
  CSignature signature() const {
    CSignature Made{Result.Type};
    for (const Specimen &Each : Arguments)
      Made.Parameters.push_back(Each.Type);
    return Made;
  }

  Specimen Result;
  std::vector<Specimen> Arguments;
  std::string Prototype;
};

class TrialGenerator {
public:
  explicit TrialGenerator(unsigned Seed) : Random(Seed) {}

  /// Adds takeN() and giveN() to the source.
  Trial next(size_t Number) {
    Trial New;
    New.Result = Random() % 8 ? specimen() : Specimen{CType::Void, "void"};
    SmallVector<std::string> Names, Declarations;
    std::string Checks, Definitions;
    for (size_t Count = Random() % 20; Names.size() != Count;) {
      const Specimen &Each = New.Arguments.emplace_back(specimen());
      const std::string &Name = Names.emplace_back("a" + utostr(Names.size()));
      Declarations.push_back(Each.TypeName + " " + Name);
      Checks += Each.check(Name);
      Definitions += Each.define(Name);
    }
    const Specimen &Result = New.Result;
    bool IsVoid = Result.Bytes.empty();
    std::string List = Names.empty() ? "void" : join(Declarations, ", ");
    New.Prototype = formatv("{0} take{1}({2})", Result.TypeName, Number, List);
    Source += New.Prototype + " {\n" + Checks +
              (IsVoid ? "" : Result.define("r") + "return r;") + "}\n";
    Source += formatv("void give{0}({1} (*f)({2})) {{\n{3}{4} f({5});{6}}\n",
                      Number, Result.TypeName, List, Definitions,
                      IsVoid ? "" : Result.TypeName + " r =", join(Names, ", "),
                      Result.check("r"));
    return New;
  }

  std::string Source =
      "#include <stdint.h>\n"
      "static int wrong;\n"
      "int takeWrong(void) { int n = wrong; wrong = 0; return n; }\n";

private:
  /// Small structs are the ones whose members matter, so most are.
  std::pair<CType, std::string> type(unsigned Depth) {
    if (Depth == 3 || Random() % (Depth ? 5 : 2)) {
      unsigned Kind = Random() % 4 ? 1 + Random() % CType::Pointer
                                   : CType::Float + Random() % 2;
      return {CType::Kind(Kind), ScalarNames[Kind]};
    }
    std::vector<CType> Members;
    std::string Body;
    for (size_t Count = 1 + Random() % 3; Members.size() != Count;) {
      auto [Member, Name] = type(Depth + 1);
      size_t Length = Random() % 6 ? 0 : 1 + Random() % 5;
      Body += Name + " m" + utostr(Members.size()) +
              (Length ? "[" + utostr(Length) + "]; " : "; ");
      Members.push_back(Length ? CType::arrayOf(Member, Length) : Member);
    }
    CType Made = CType::structOf(std::move(Members));
    std::string Name = "S" + utostr(Structs++);
    Source += formatv("typedef struct {{ {0}} {1};\n"
                      "_Static_assert(sizeof({1}) == {2}, \"\");\n",
                      Body, Name, Made.size());
    return {Made, Name};
  }

  void fill(Specimen &Value, const CType &Type, const std::string &Path,
            size_t Offset) {
    if (Type.kind() == CType::Struct) {
      for (auto [Index, Member] : enumerate(Type.members()))
        fill(Value, Member, Path + ".m" + utostr(Index),
             Offset + Type.offsetOf(Index));
      return;
    }
    if (Type.kind() == CType::Array) {
      const CType &Element = Type.members().front();
      for (size_t I = 0; I != Type.size() / Element.size(); ++I)
        fill(Value, Element, Path + "[" + utostr(I) + "]",
             Offset + I * Element.size());
      return;
    }
    auto Put = [&](auto Number, const Twine &Literal, size_t Size) {
      std::memcpy(&Value.Bytes[Offset], &Number, Size);
      Value.Scalars.push_back(
          {Path, ("(" + Twine(ScalarNames[Type.kind()]) + ")" + Literal).str(),
           Offset, Size});
    };
    uint64_t Low = Random(), High = Random();
    auto Whole = int16_t(Low);
    if (Type.kind() == CType::Bool)
      Put(Low % 2, Twine(Low % 2), 1);
    else if (Type.kind() == CType::Float)
      Put(Whole / 4.F, "(" + Twine(Whole) + " / 4.)", 4);
    else if (Type.kind() == CType::Double)
      Put(Whole / 3., "(" + Twine(Whole) + " / 3.)", 8);
    else if (Type.kind() == CType::LongDouble)
      // Too fine for a double, and exact in either architecture's format.
      Put(Whole + 0x1p-45L, "(" + Twine(Whole) + " + 0x1p-45L)",
          LDBL_MANT_DIG == 64 ? 10 : 16);
    else if (Type.kind() == CType::Int128)
      Put(__uint128_t(High) << 64 | Low,
          "((unsigned __int128)" + Twine(High) + "u << 64 | " + Twine(Low) +
              "u)",
          16);
    else
      Put(Low, Twine(Low) + "u", Type.size());
  }

  Specimen specimen() {
    auto [Type, Name] = type(0);
    Specimen Value{Type, Name, std::vector<char>(Type.size())};
    fill(Value, Type, "", 0);
    return Value;
  }

  std::mt19937_64 Random;
  unsigned Structs = 0;
};

class Signatures : public OnEachRoute {};
OUTBOARD_ON_EACH_ROUTE(Signatures);

TEST_P(Signatures, AgreeWithTheCompilerInBothDirections) {
  // --gtest_shuffle and --gtest_random_seed vary it.
  TrialGenerator Generator(GTEST_FLAG_GET(shuffle) *
                               testing::UnitTest::GetInstance()->random_seed() *
                               2 +
                           Options.Via.size());
  std::vector<Trial> Trials;
  while (Trials.size() != 200)
    Trials.push_back(Generator.next(Trials.size()));

  SmallString<64> Source, Library;
  Must(errorCodeToError(sys::fs::createTemporaryFile("trials", "c", Source)));
  Must(errorCodeToError(sys::fs::createTemporaryFile("trials", "so", Library)));
  FileRemover SourceRemover(Source), LibraryRemover(Library);
  Must(errorCodeToError(sys::writeFileWithEncoding(Source, Generator.Source)));
  StringRef Compiler = Options.Connect.empty()
                           ? OUTBOARD_C_COMPILER
                           : "/usr/bin/aarch64-linux-gnu-gcc";
  ASSERT_EQ(
      sys::ExecuteAndWait(Compiler, {Compiler, "-w", "-Wno-psabi", "-shared",
                                     "-fPIC", Source, "-o", Library}),
      0);
  auto Find = [&](const Twine &Name) {
    return lookUp(remote(), Name.str(), Library.c_str());
  };
  RemoteFunction<int()> Wrong(remote(), Find("takeWrong"));

  for (auto [Number, Each] : enumerate(Trials)) {
    SCOPED_TRACE(Each.Prototype);
    SmallVector<CArgument> Arguments;
    for (const Specimen &Value : Each.Arguments)
      Arguments.emplace_back(CArgument::ByValue, Value.Bytes.data(),
                             Value.Bytes.size());
    std::vector<char> Result(Each.Result.Bytes.size());
    Must(DynamicFunction(remote(), Find("take" + Twine(Number)),
                         Each.signature())(out(Result), Arguments));
    EXPECT_EQ(Must(Wrong()), 0) << "in the executor's arguments";
    EXPECT_TRUE(Each.Result.matches(Result));

    std::atomic<int> Calls = 0;
    ExecutorAddr Callee = Must(expose(
        remote(), Each.signature(), [&, &Each = Each](auto Room, auto Given) {
          for (auto [Index, Value, Bytes] : enumerate(Each.Arguments, Given))
            EXPECT_TRUE(Value.matches(Bytes))
                << "a" << Index << " of " << Each.Prototype;
          llvm::copy(Each.Result.Bytes, Room.begin());
          ++Calls;
        }));
    Must(RemoteFunction<void(void *)>(remote(),
                                      Find("give" + Twine(Number)))(Callee));
    EXPECT_EQ(Calls.load(), 1);
    EXPECT_EQ(Must(Wrong()), 0) << "in the executor's result";
  }
}

/// Each parameter's place, as a plain call finds it, against libffi's.
template <typename... Params> void checkPlainCall(RemoteExecutor &Remote) {
  std::vector<double> Got, Sent;
  std::tuple<Params...> Arguments{
      Params(Sent.emplace_back(Sent.size() + 1))...};
  CSignature Signature{CType::Void, {CType::of<Params>()...}};

  ExecutorAddr Dynamic = Must(expose(Remote, Signature, [&](auto, auto Given) {
    size_t At = 0;
    Got = {double(outboard::detail::fromBytes<Params>(Given[At++].data()))...};
  }));
  Must(std::apply(RemoteFunction<void(Params...)>(Remote, Dynamic), Arguments));
  EXPECT_EQ(std::exchange(Got, {}), Sent) << "in a call";

  ExecutorAddr Plain =
      Must(expose(Remote, [&](Params... Given) { Got = {double(Given)...}; }));
  std::apply(
      [&](auto &...Each) {
        Must(
            DynamicFunction(Remote, Plain, Signature)(std::nullopt, {Each...}));
      },
      Arguments);
  EXPECT_EQ(Got, Sent) << "in a callback";
}

TEST_P(Signatures, PlainCallsOverflowBothKindsOfRegister) {
  using I = int;
  using F = double;
  checkPlainCall<I, I, I, I, I, I, I>(remote());
  checkPlainCall<I, I, I, I, I, I, I, I, I, F, I>(remote());
  checkPlainCall<F, F, F, F, F, F, F, F, F, F, I>(remote());
  checkPlainCall<I, I, I, I, I, I, F, F, F, F, F, F, F, F, F, F>(remote());
  checkPlainCall<I, I, I, I, I, I, F, F, F, F, F, F, F, F, F, I, float>(
      remote());
  checkPlainCall<F, F, F, F, F, F, F, F, F, I, I, I, I, I, I, I, float, F,
                 short, F, I>(remote());
}

} // namespace
