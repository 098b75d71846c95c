//===- Signature.cpp - A function's type, from C's syntax -----------------===//

#include "C/Signature.h"
#include "C/Errors.h"
#include "Protocol/Signatures.h"
#include "Support/Demangle.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

#include <deque>

using namespace llvm;
using namespace outboard;

namespace {
struct TypeNode : outboard_type {
  /// The spelling, to either side of where a name would go.
  std::string Left, Right;
  std::string Whole;
  std::vector<const outboard_type *> Members;
  CType Layout;
  unsigned Depth = 0;
};

/// The root, which owns the rest.
struct ParsedSignature : outboard_type {
  std::deque<TypeNode> Nodes;
  CSignature Signature;
};

/// Recursive descent. After the first problem every token reads as the end.
class SignatureParser {
public:
  explicit SignatureParser(StringRef Text);
  Expected<std::unique_ptr<ParsedSignature>> parse();

private:
  static constexpr unsigned MaxDepth = 32;
  /// Members that share a declaration can double it at each level.
  static constexpr size_t MaxSpellingBytes = 64 << 10;

  TypeNode specifiers();
  TypeNode arithmetic(ArrayRef<StringRef> Words);
  TypeNode structure(StringRef Keyword);
  bool qualifiers();
  TypeNode declarator(TypeNode Base);
  TypeNode suffixes(TypeNode Base);
  TypeNode function(TypeNode Result);

  TypeNode derive(outboard_type_kind Kind, TypeNode Target);
  TypeNode pointerTo(TypeNode Target);
  void addMember(TypeNode &Parent, TypeNode Member);
  void checkComplete(const TypeNode &Type);
  const TypeNode *keep(TypeNode Type);

  StringRef peek(size_t Ahead = 0) const {
    return Problem.empty() && Next + Ahead < Tokens.size()
               ? Tokens[Next + Ahead]
               : "";
  }
  bool accept(StringRef Token) { return peek() == Token && ++Next; }
  void expect(StringRef Token);
  bool isAtName() const {
    return !peek().empty() && (isAlpha(peek()[0]) || peek()[0] == '_');
  }
  void fail(const Twine &Why) {
    if (Problem.empty())
      Problem = Why.str();
  }
  void failExpecting(const Twine &What) {
    fail("expected " + What +
         (peek().empty() ? " at the end" : " before '" + peek().str() + "'"));
  }

  const StringRef Text;
  std::vector<StringRef> Tokens;
  size_t Next = 0;
  std::string Problem;
  std::unique_ptr<ParsedSignature> Root = std::make_unique<ParsedSignature>();
};
} // namespace

static const TypeNode &nodeOf(const outboard_type *Type) {
  return *static_cast<const TypeNode *>(Type);
}

static TypeNode basicType(outboard_type_kind Kind, CType Layout,
                          const Twine &Spelling) {
  TypeNode Type{};
  Type.kind = Kind;
  Type.Layout = std::move(Layout);
  Type.Left = Spelling.str();
  return Type;
}

static TypeNode integerType(bool IsUnsigned, size_t Size, const Twine &Name) {
  return basicType(
      IsUnsigned ? OUTBOARD_TYPE_UNSIGNED : OUTBOARD_TYPE_SIGNED,
      Size == 16 ? CType::Int128
                 : CType::Kind(CType::Int8 + 2 * Log2_64(Size) + IsUnsigned),
      Name);
}

/// That of a standard name for an integer, or zero.
static size_t sizeOfTypedef(StringRef Name) {
  return StringSwitch<size_t>(Name)
      .Cases({"int8_t", "uint8_t"}, 1)
      .Cases({"int16_t", "uint16_t"}, 2)
      .Cases({"int32_t", "uint32_t"}, 4)
      .Cases({"int64_t", "uint64_t", "intptr_t", "uintptr_t"}, 8)
      .Cases({"size_t", "ssize_t", "ptrdiff_t", "off_t"}, 8)
      .Default(0);
}

SignatureParser::SignatureParser(StringRef Text) : Text(Text) {
  int Nesting = 0;
  for (StringRef Rest = Text.ltrim(); !Rest.empty() && Problem.empty();) {
    StringRef Token = Rest.take_while(
        [](char C) { return isAlnum(C) || C == '_' || !isASCII(C); });
    if (Token.empty())
      Token = Rest.take_front(Rest.starts_with("...") ? 3 : 1);
    Nesting +=
        is_contained({"(", "{"}, Token) - is_contained({")", "}"}, Token);
    if (Nesting > int(MaxDepth))
      fail("it is nested too deep");
    // Or it would pass for a parameter's name.
    if (is_contained({"complex", "_Complex"}, Token))
      fail("write a complex number as 'struct { double re, im; }'");
    Tokens.push_back(Token);
    Rest = Rest.drop_front(Token.size()).ltrim();
  }
}

void SignatureParser::expect(StringRef Token) {
  if (!accept(Token))
    failExpecting("'" + Token + "'");
}

const TypeNode *SignatureParser::keep(TypeNode Type) {
  TypeNode &Kept = Root->Nodes.emplace_back(std::move(Type));
  Kept.Whole = Kept.Left + Kept.Right;
  if (Kept.Depth > MaxDepth || Kept.Whole.size() > MaxSpellingBytes)
    fail("it is too large, or nested too deep");
  Kept.spelling = Kept.Whole.c_str();
  Kept.size = Kept.Layout.size();
  Kept.members = Kept.Members.data();
  Kept.member_count = Kept.Members.size();
  return &Kept;
}

TypeNode SignatureParser::derive(outboard_type_kind Kind, TypeNode Target) {
  TypeNode Type = basicType(Kind, CType::Void, Target.Left);
  Type.Right = Target.Right;
  Type.Depth = Target.Depth + 1;
  Type.target = keep(std::move(Target));
  return Type;
}

TypeNode SignatureParser::pointerTo(TypeNode Target) {
  bool NeedsParentheses = Target.kind == OUTBOARD_TYPE_ARRAY ||
                          Target.kind == OUTBOARD_TYPE_FUNCTION;
  TypeNode Type = derive(OUTBOARD_TYPE_POINTER, std::move(Target));
  Type.Layout = CType::Pointer;
  if (!StringRef(Type.Left).ends_with("*"))
    Type.Left += ' ';
  Type.Left += NeedsParentheses ? "(*" : "*";
  if (NeedsParentheses)
    Type.Right.insert(0, ")");
  return Type;
}

void SignatureParser::checkComplete(const TypeNode &Type) {
  if (Type.kind == OUTBOARD_TYPE_STRUCT && Type.Members.empty())
    fail("'" + Type.Left + "' can only be pointed to; to pass it, list its " +
         "members, as in 'struct { int x, y; }'");
  else if (Type.Layout.problem())
    fail(Type.Layout.problem());
  else if (!Type.Layout.size())
    fail("there is no value of type '" + Type.Left + Type.Right + "'");
}

void SignatureParser::addMember(TypeNode &Parent, TypeNode Member) {
  checkComplete(Member);
  Parent.Depth = std::max(Parent.Depth, Member.Depth + 1);
  Parent.Members.push_back(keep(std::move(Member)));
}

/// True if one of them is `const`.
bool SignatureParser::qualifiers() {
  bool IsConst = false;
  for (; is_contained(
           {"const", "volatile", "restrict", "__restrict", "__restrict__"},
           peek());
       ++Next)
    IsConst |= peek() == "const";
  return IsConst;
}

TypeNode SignatureParser::arithmetic(ArrayRef<StringRef> Words) {
  std::string Name = join(Words, " ");
  if (Name == "void")
    return basicType(OUTBOARD_TYPE_VOID, CType::Void, Name);
  if (Name == "bool" || Name == "_Bool")
    return basicType(OUTBOARD_TYPE_BOOL, CType::Bool, Name);
  if (Name == "char")
    return basicType(OUTBOARD_TYPE_CHAR, CType::of<char>(), Name);
  if (Name == "float")
    return basicType(OUTBOARD_TYPE_FLOATING, CType::Float, Name);
  if (Name == "double")
    return basicType(OUTBOARD_TYPE_FLOATING, CType::Double, Name);
  if (Name == "long double" || Name == "double long")
    return basicType(OUTBOARD_TYPE_FLOATING, CType::LongDouble, Name);

  // An integer's words may come in any order.
  SmallVector<StringRef> Rest(Words);
  erase_if(Rest, [](StringRef Word) { return Word.ends_with("signed"); });
  bool HasOneSign = Words.size() - Rest.size() <= 1;
  sort(Rest);
  size_t Size =
      StringSwitch<size_t>(join(Rest, " "))
          .Case("char", 1)
          .Cases({"short", "int short"}, 2)
          .Cases({"", "int"}, 4)
          .Cases({"long", "int long", "long long", "int long long"}, 8)
          .Case("__int128", 16)
          .Default(0);
  if (Size && HasOneSign)
    return integerType(is_contained(Words, "unsigned"), Size, Name);
  fail("'" + Name + "' is not a type");
  return {};
}

TypeNode SignatureParser::structure(StringRef Keyword) {
  TypeNode Type = basicType(OUTBOARD_TYPE_STRUCT, CType::Void, Keyword);
  if (isAtName()) {
    Type.Left += " " + Tokens[Next++].str();
    if (peek() != "{")
      return Type;
  }
  if (Keyword == "union")
    fail("a union can only be pointed to; write a struct that is passed alike");
  expect("{");
  Type.Left += " {";
  std::vector<CType> Layouts;
  do {
    TypeNode Base = specifiers();
    do {
      addMember(Type, declarator(Base));
      Layouts.push_back(nodeOf(Type.Members.back()).Layout);
      Type.Left += " " + nodeOf(Type.Members.back()).Whole + ";";
      if (Type.Left.size() > MaxSpellingBytes)
        fail("it is too large");
    } while (accept(","));
    expect(";");
  } while (!accept("}") && Problem.empty());
  Type.Left += " }";
  Type.Layout = CType::structOf(std::move(Layouts));
  checkComplete(Type);
  if (Problem.empty())
    for (auto [Index, Member] : enumerate(Type.Members))
      const_cast<outboard_type *>(Member)->offset = Type.Layout.offsetOf(Index);
  return Type;
}

TypeNode SignatureParser::specifiers() {
  bool IsConst = qualifiers();
  SmallVector<StringRef> Words;
  while (is_contained({"void", "bool", "_Bool", "char", "short", "int", "long",
                       "__int128", "signed", "unsigned", "float", "double"},
                      peek())) {
    Words.push_back(Tokens[Next++]);
    IsConst |= qualifiers();
  }

  TypeNode Type{};
  StringRef Name = peek();
  if (!Words.empty()) {
    Type = arithmetic(Words);
  } else if (accept("struct") || accept("union")) {
    Type = structure(Name);
  } else if (accept("enum")) {
    if (isAtName())
      Type = integerType(false, sizeof(int), "enum " + Tokens[Next++]);
    else
      failExpecting("the enum's name");
  } else if (size_t Size = sizeOfTypedef(Name)) {
    ++Next;
    Type = integerType(Name.starts_with("u") || Name == "size_t", Size, Name);
  } else if (isAtName()) {
    fail("unknown type '" + Name + "'; write what it stands for, or 'struct " +
         Name + " *' for an opaque pointer");
  } else if (Name == "...") {
    fail("in place of '...', list the promoted arguments of the call");
  } else {
    failExpecting("a type");
  }
  Type.is_const = qualifiers() || IsConst;
  if (Type.is_const)
    Type.Left.insert(0, "const ");
  return Type;
}

TypeNode SignatureParser::declarator(TypeNode Base) {
  while (accept("*")) {
    Base = pointerTo(std::move(Base));
    Base.is_const = qualifiers();
    if (Base.is_const)
      Base.Left += "const";
  }
  if (peek() != "(" || peek(1) != "*") {
    Next += isAtName();
    return suffixes(std::move(Base));
  }

  // C reads from the inside out, so what follows the parentheses comes first.
  size_t Inside = ++Next;
  for (int Open = 1; Open && !peek().empty(); ++Next)
    Open += (peek() == "(") - (peek() == ")");
  Base = suffixes(std::move(Base));
  size_t End = std::exchange(Next, Inside);
  Base = declarator(std::move(Base));
  expect(")");
  Next = End;
  return Base;
}

TypeNode SignatureParser::suffixes(TypeNode Base) {
  if (accept("("))
    return function(std::move(Base));

  // Zero where it isn't a number, as a parameter's first needn't be.
  SmallVector<size_t> Counts;
  while (accept("[")) {
    qualifiers();
    Counts.push_back(0);
    if (!peek().getAsInteger(0, Counts.back()) || isAtName())
      ++Next;
    expect("]");
  }
  for (size_t Count : reverse(Counts)) {
    checkComplete(Base);
    if (!Problem.empty())
      break;
    Base = derive(OUTBOARD_TYPE_ARRAY, std::move(Base));
    Base.is_const = Base.target->is_const;
    Base.Layout = CType::arrayOf(nodeOf(Base.target).Layout, Count);
    Base.Right.insert(0, "[" + utostr(Count) + "]");
  }
  return Base;
}

TypeNode SignatureParser::function(TypeNode Result) {
  if (Result.kind != OUTBOARD_TYPE_VOID)
    checkComplete(Result);
  TypeNode Type = derive(OUTBOARD_TYPE_FUNCTION, std::move(Result));
  if (peek() == "void" && peek(1) == ")")
    ++Next;
  SmallVector<StringRef> Spellings;
  if (peek() != ")")
    do {
      TypeNode Parameter = declarator(specifiers());
      if (Parameter.kind == OUTBOARD_TYPE_ARRAY)
        Parameter = pointerTo(nodeOf(Parameter.target));
      else if (Parameter.kind == OUTBOARD_TYPE_FUNCTION)
        Parameter = pointerTo(std::move(Parameter));
      addMember(Type, std::move(Parameter));
      Spellings.push_back(Type.Members.back()->spelling);
    } while (accept(","));
  expect(")");
  Type.Right.insert(
      0, "(" + (Spellings.empty() ? "void" : join(Spellings, ", ")) + ")");
  return Type;
}

Expected<std::unique_ptr<ParsedSignature>> SignatureParser::parse() {
  const TypeNode *Type = keep(declarator(specifiers()));
  accept(";");
  if (!peek().empty())
    failExpecting("the end");
  if (Type->kind != OUTBOARD_TYPE_FUNCTION)
    fail("it is not a function's type, such as 'int(int, const char *)'");

  if (Problem.empty()) {
    static_cast<outboard_type &>(*Root) = *Type;
    Root->Signature.Result = nodeOf(Type->target).Layout;
    for (const outboard_type *Each : Type->Members) {
      bool IsString = Each->kind == OUTBOARD_TYPE_POINTER &&
                      Each->target->kind == OUTBOARD_TYPE_CHAR &&
                      Each->target->is_const;
      Root->Signature.Parameters.push_back(IsString ? CType::String
                                                    : nodeOf(Each).Layout);
    }
    Problem = toString(encodeSignature(Root->Signature).takeError());
  }
  if (!Problem.empty())
    return argumentError("cannot read the signature '" + abbreviate(Text) +
                         "': " + abbreviate(Problem));
  return std::move(Root);
}

Expected<CSignature> capi::parseSignature(StringRef Text,
                                          std::vector<CType> *Pointees) {
  auto Parsed = SignatureParser(Text).parse();
  if (!Parsed)
    return Parsed.takeError();
  if (Pointees)
    for (const outboard_type *Each :
         ArrayRef((*Parsed)->members, (*Parsed)->member_count))
      Pointees->push_back(
          Each->target ? static_cast<const TypeNode *>(Each->target)->Layout
                       : CType::Void);
  return std::move((*Parsed)->Signature);
}

outboard_error *outboard_signature_parse(const char *Text,
                                         const outboard_type **Type) {
  capi::clear(Type);
  OUTBOARD_REQUIRE(Text, "signature");
  OUTBOARD_REQUIRE(Type, "type");
  auto Parsed = SignatureParser(Text).parse();
  if (Parsed)
    *Type = Parsed->release();
  return capi::report(Parsed.takeError());
}

void outboard_signature_free(const outboard_type *Type) {
  delete static_cast<const ParsedSignature *>(Type);
}
