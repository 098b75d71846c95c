//===- Demangle.cpp - Names for people to read ----------------------------===//
///
/// \file
/// LLVM's demangler recurses once for each level of nesting, and a short name
/// can refer back to itself until it prints as gigabytes. So its parser and its
/// printer are each run on a budget.
///
//===----------------------------------------------------------------------===//

#include "Support/Demangle.h"

#include "llvm/Demangle/ItaniumDemangle.h"
#include "llvm/Support/Allocator.h"

#include <optional>

using namespace llvm;

namespace outboard {

using itanium_demangle::Node;

static constexpr size_t MaxMangledBytes = 8192;
static constexpr unsigned MaxDepth = 256, MaxSteps = 1 << 15;

namespace {
class RecursionBudget {
public:
  /// Runs \p Step, unless the budget is spent.
  template <typename Fn> void spend(Fn &&Step) {
    IsSpent |= Depth == MaxDepth || ++Steps > MaxSteps;
    if (IsSpent)
      return;
    ++Depth;
    Step();
    --Depth;
  }

  bool IsSpent = false;

private:
  unsigned Depth = 0, Steps = 0;
};

struct NodeAllocator {
  void reset() { Memory.Reset(); }
  template <typename T, typename... Ts> T *makeNode(Ts &&...Arguments) {
    return new (Memory.Allocate<T>()) T(std::forward<Ts>(Arguments)...);
  }
  void *allocateNodeArray(size_t Count) {
    return static_cast<void *>(Memory.Allocate<Node *>(Count));
  }

  BumpPtrAllocator Memory;
};

struct BoundedParser
    : itanium_demangle::AbstractManglingParser<BoundedParser, NodeAllocator> {
  using AbstractManglingParser::AbstractManglingParser;

  // NOLINTBEGIN(bugprone-macro-parentheses)
#define OUTBOARD_BOUND(Production)                                             \
  template <typename... Ts> Node *Production(Ts... Arguments) {                \
    Node *Parsed = nullptr;                                                    \
    Budget.spend(                                                              \
        [&] { Parsed = AbstractManglingParser::Production(Arguments...); });   \
    return Parsed;                                                             \
  }
  // NOLINTEND(bugprone-macro-parentheses)
  OUTBOARD_BOUND(parseBracedExpr)
  OUTBOARD_BOUND(parseEncoding)
  OUTBOARD_BOUND(parseExpr)
  OUTBOARD_BOUND(parseName)
  OUTBOARD_BOUND(parseQualifiedType)
  OUTBOARD_BOUND(parseTemplateArg)
  OUTBOARD_BOUND(parseType)
#undef OUTBOARD_BOUND

  RecursionBudget Budget;
};

struct BoundedPrinter final : itanium_demangle::OutputBuffer {
  ~BoundedPrinter() override { std::free(getBuffer()); }

  void printLeft(const Node &N) override {
    Budget.IsSpent |= getCurrentPosition() > MaxDisplayBytes;
    Budget.spend([&] { OutputBuffer::printLeft(N); });
  }
  void printRight(const Node &N) override {
    Budget.IsSpent |= getCurrentPosition() > MaxDisplayBytes;
    Budget.spend([&] { OutputBuffer::printRight(N); });
  }

  RecursionBudget Budget;
};
} // namespace

static std::optional<std::string> tryToDemangle(StringRef Name) {
  // Declarations of template parameters nest without passing through any
  // production that can be overridden.
  if (!Name.starts_with("_Z") || Name.size() > MaxMangledBytes ||
      Name.count("Tp") + Name.count("Tt") > MaxDepth)
    return std::nullopt;
  BoundedParser Parser(Name.begin(), Name.end());
  const Node *Tree = Parser.parse();
  if (!Tree || Parser.Budget.IsSpent)
    return std::nullopt;
  BoundedPrinter Text;
  Tree->print(Text);
  if (Text.Budget.IsSpent || Text.getCurrentPosition() > MaxDisplayBytes)
    return std::nullopt;
  return std::string(std::string_view(Text));
}

std::string abbreviate(StringRef Text, size_t Limit) {
  return Text.size() <= Limit ? Text.str()
                              : Text.take_front(Limit - 3).str() + "...";
}

std::string displayName(StringRef Name) {
  StringRef Base = Name.take_front(MaxMangledBytes + 1).split('@').first;
  if (std::optional<std::string> Demangled = tryToDemangle(Base))
    return abbreviate(*Demangled + abbreviate(Name.drop_front(Base.size())));
  return abbreviate(Name);
}

} // namespace outboard
