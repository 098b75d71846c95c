//===- LinkErrors.cpp - Giving a link's error to its caller ---------------===//

#include "Orc/LinkErrors.h"
#include "Link/Input/Undefined.h"
#include "Orc/JITState.h"
#include "Support/Demangle.h"
#include "outboard/LinkFailed.h"

#include "llvm/ADT/MapVector.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

char LinkFailed::ID;

namespace {
class LinkTag : public ErrorInfo<LinkTag> {
public:
  static char ID;

  explicit LinkTag(FailingLink Link) : Link(std::move(Link)) {}
  void log(raw_ostream &OS) const override { OS << "a link has failed"; }
  std::error_code convertToErrorCode() const override {
    return inconvertibleErrorCode();
  }

  FailingLink Link;
};
char LinkTag::ID;
} // namespace

static bool isSpeltBefore(const SymbolStringPtr &L, const SymbolStringPtr &R) {
  return *L < *R;
}

void LinkErrors::standInFront(bool IsUsers) {
  std::lock_guard Lock(Mutex);
  if (!Installed.expired())
    return;
  auto Next = std::make_shared<ExecutionSession::ErrorReporter>(
      takeErrorReporter(State.ES));
  Installed = Next;
  State.ES.setErrorReporter(
      [Weak = State.weak_from_this(), Next, IsUsers](Error Err) {
        if (std::shared_ptr<JITState> Self = Weak.lock())
          Err = Self->Errors.intercept(std::move(Err), IsUsers);
        if (Err)
          (*Next)(std::move(Err));
      });
}

Error LinkErrors::tag(FailingLink Link) {
  standInFront(/*IsUsers=*/true);
  return make_error<LinkTag>(std::move(Link));
}

void LinkErrors::fail(FailingLink Link, Error Cause) {
  MaterializationResponsibility &MR = Link.MR;
  State.ES.reportError(joinErrors(std::move(Cause), tag(std::move(Link))));
  MR.failMaterialization();
}

void LinkErrors::reportUnasked(Error Err) {
  handleAllErrors(std::move(Err), [&](std::unique_ptr<ErrorInfoBase> Info) {
    if (Info->isA<LinkFailed>() || Info->isA<Threw>())
      State.ES.reportError(Error(std::move(Info)));
  });
}

Error LinkErrors::intercept(Error Err, bool IsForUser) {
  std::optional<FailingLink> Link;
  Err = handleErrors(
      std::move(Err), [&](LinkTag &Tag) { Link.emplace(std::move(Tag.Link)); },
      [&](std::unique_ptr<UnsatisfiedSymbolDependencies> Echo) {
        // It has no tag, but its callers have had the first failure's cause.
        return IsForUser || !State.Failures.hasFailures()
                   ? Error(std::move(Echo))
                   : Error::success();
      });
  if (!Link)
    return Err;

  SmallVector<std::string> Lines;
  bool IsEcho = true;
  Err = handleErrors(std::move(Err), [&](std::unique_ptr<ErrorInfoBase> Info) {
    IsEcho &= Info->isA<FailedToMaterialize>();
    Lines.push_back(explain(*Link, *Info));
    return IsForUser ? Error(std::move(Info)) : Error::success();
  });
  auto Why = std::make_shared<const std::string>(join(Lines, "\n"));
  if (Link->Attempt)
    State.Failures.blame(*Link->Attempt, Why, IsEcho);
  else
    State.Failures.attach(Link->MR.getTargetJITDylib(), Link->MR.getSymbols(),
                          Why);
  return Err;
}

std::string LinkErrors::explain(const FailingLink &Link, ErrorInfoBase &Cause) {
  if (Cause.isA<SymbolsNotFound>())
    return toString(explainMissing(
        Link, static_cast<SymbolsNotFound &>(Cause).getSymbols()));
  std::string Text = Cause.message();
  if (Cause.isA<FailedToMaterialize>() ||
      (Link.File && StringRef(Text).contains(Link.File->name())))
    return Text;

  // It says nothing of what was being linked.
  std::string What = Link.File ? Link.File->name().str() : "the code";
  SymbolNameVector Names;
  append_range(Names, make_first_range(Link.MR.getSymbols()));
  erase(Names, Link.MR.getInitializerSymbol());
  if (!Names.empty())
    What += " for " + displayName(**min_element(Names, isSpeltBefore));
  if (Names.size() > 1)
    What += " and " + std::to_string(Names.size() - 1) + " more";
  return "cannot link " + What + ": " + Text;
}

/// Needs the session's lock. The JITDylib may have been removed meanwhile.
static JITDylibSearchOrder orderOf(const FailingLink &Link) {
  JITDylib &JD = Link.MR.getTargetJITDylib();
  return isOpen(JD) ? linkOrderOf(JD) : JITDylibSearchOrder();
}

/// Where one of the link order's symbols comes from, or nothing.
std::string LinkErrors::findDefiner(const FailingLink &Link, StringRef Text) {
  SymbolStringPtr Name = State.ES.intern(Text);
  if (Link.File && Link.MR.getSymbols().contains(Name))
    return Link.File->name().str();
  return State.ES.runSessionLocked([&]() -> std::string {
    for (auto [JD, Flags] : orderOf(Link)) {
      std::optional<SymbolEntry> Entry = peek(*JD, Name);
      if (!Entry)
        continue;
      if (auto Object = State.Live.find(Entry->Value.getAddress()))
        return Object->Name;
      std::string Unit = unitNameOf(*JD, Name);
      return Unit.empty() || Unit == "<Absolute Symbols>"
                 ? "the JITDylib " + JD->getName()
                 : Unit;
    }
    return "";
  });
}

Error LinkErrors::explainMissing(const FailingLink &Link,
                                 SymbolNameVector Missing) {
  MapVector<StringRef, std::vector<Reference>> References;
  sort(Missing, isSpeltBefore);
  for (const SymbolStringPtr &Name : Missing)
    References[*Name];
  if (const ObjectFile *File = Link.File.get())
    forEachReference(*File, [&](uint32_t Symbol, Reference Site) {
      if (auto *Found =
              References.find(withoutDefaultVersion(File->symbolName(Symbol)));
          Found != References.end())
        Found->second.push_back(Site);
    });

  SymbolNameVector Defined;
  State.ES.runSessionLocked([&] {
    for (auto [JD, Flags] : orderOf(Link))
      append_range(Defined, namesIn(*JD));
  });
  // A table's order changes from run to run, and a suggestion shouldn't.
  sort(Defined, isSpeltBefore);
  SpellChecker Names;
  for (const SymbolStringPtr &Name : Defined)
    if (!Names.add(*Name))
      break;

  auto FileOf = [&](StringRef Name) { return findDefiner(Link, Name); };
  ErrorCollector Errors;
  for (auto [Position, Entry] : enumerate(References)) {
    if (Errors.isFull())
      break;
    const auto &[Name, Sites] = Entry;
    std::string Advice = hintFor(Name);
    if (std::string Definer = FileOf(Name); !Definer.empty())
      Advice = "\n>>> " + Definer + " defines it, but as hidden";
    else if (Advice.empty() && Position < SpellChecker::MaxSuggestions)
      Advice = Names.suggest(Name, FileOf);
    Errors.add("undefined symbol: " + displayName(Name) +
               listReferences(Sites) + Advice);
  }
  return Errors.take(References.size(), "undefined symbols");
}

} // namespace outboard
