//===- Inputs.h - What has been added and not yet linked --------*- C++ -*-===//
///
/// \file
/// A static linker sees all its inputs before it lays out any. ORC links each
/// by itself, when it is first needed. So each is summarised as it is added,
/// and the first to be linked makes room for the rest.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_ORC_INPUTS_H
#define OUTBOARD_ORC_INPUTS_H

#include "llvm/ExecutionEngine/Orc/Core.h"

#include <map>

namespace outboard {

class Inputs;
struct Input;

/// Starts the initializer symbol of an object that an archive has added.
constexpr llvm::StringRef MemberInitializerPrefix = "$.member";

/// Every C++ object has these weak symbols, and sharing one would tie it to
/// another for nothing.
inline bool isPersonalityPointer(llvm::StringRef Name) {
  return Name.starts_with("DW.ref.");
}

/// One object's part of something that several make together.
struct Piece {
  llvm::orc::SymbolStringPtr Name;
  uint64_t Size = 0, Alignment = 1;
  bool IsCode = false;
};

/// What the other inputs of a JITDylib must know of one.
struct InputSummary {
  std::string Name;
  /// Weak references aren't among these.
  llvm::orc::SymbolNameVector Undefined;
  std::vector<Piece> Commons;
  /// Its sections that C can name, and those whose bounds it refers to.
  std::vector<Piece> Sections;
  llvm::orc::SymbolNameVector Bounded;
  /// Whether it has constructors or destructors, in any form.
  bool HasTables = false;

  void noteUndefined(llvm::orc::ExecutionSession &ES, llvm::StringRef Symbol,
                     bool IsWeak);
  void noteSection(llvm::orc::ExecutionSession &ES, llvm::StringRef Section,
                   uint64_t Size, uint64_t Alignment, bool IsCode);
  bool sharesSections() const { return !Sections.empty() || !Bounded.empty(); }
};

/// Known to the others for as long as it lasts.
struct Input : InputSummary {
  Input(InputSummary Summary) : InputSummary(std::move(Summary)) {}
  Input(const Input &) = delete;
  ~Input();

  /// If it shares anything, a symbol by which its link can be told and started.
  llvm::orc::SymbolStringPtr Anchor;

  std::shared_ptr<Inputs> Registry;
  llvm::orc::JITDylib *Home = nullptr;
  uint64_t Order = 0;
  /// Its weak variables that have lost, and what keeps the winners for it.
  llvm::orc::SymbolNameVector Shared;
  std::vector<std::shared_ptr<void>> Pins;
};

/// Zeros that belong to no one object.
struct Region {
  llvm::orc::ExecutorAddrRange Range;
  std::shared_ptr<void> Owner;
};

/// Thread-safe.
class Inputs : public std::enable_shared_from_this<Inputs> {
public:
  using JITDylib = llvm::orc::JITDylib;
  using Symbol = llvm::orc::SymbolStringPtr;

  std::shared_ptr<Input> add(JITDylib &JD, InputSummary Summary);
  /// The one with an anchor among these, if any.
  std::shared_ptr<Input> find(const llvm::orc::SymbolFlagsMap &Symbols);
  /// A name that no other symbol has.
  Symbol uniqueName(llvm::orc::ExecutionSession &ES, llvm::StringRef Prefix);

  /// Has each archive add the members that a native link would take from it for
  /// the inputs of \p JD. They aren't linked by this.
  llvm::Error addMembers(JITDylib &JD);

  /// Its weak definition of \p Name has given way to another.
  void noteLost(Input &Loser, const Symbol &Name);
  /// Gives \p Pin to each input that shares that variable. False if none does.
  bool keepForSharers(JITDylib &JD, const Symbol &Name,
                      const std::shared_ptr<void> &Pin);

  /// The room that a common symbol needs. Its size is zero if there is none.
  Piece commonOf(JITDylib &JD, const Symbol &Name);

  /// Where the pieces of a section lie together.
  struct Gathering {
    Region Memory;
    /// By their inputs' anchors.
    llvm::DenseMap<Symbol, llvm::orc::ExecutorAddrRange> Pieces;
  };
  using Allocator = llvm::function_ref<llvm::Expected<Region>(
      uint64_t Size, uint64_t Alignment)>;
  /// Call it as \p Own is linked. Gives nothing if the pieces can stay in their
  /// objects. If they shouldn't and must, it says so to the session.
  llvm::Expected<std::optional<Gathering>>
  gather(const Input &Own, const Symbol &Section, Allocator Allocate);

private:
  friend struct Input;
  using Key = std::pair<JITDylib *, Symbol>;

  struct NamedSection {
    std::map<uint64_t, std::pair<const Input *, const Piece *>> Pieces;
    std::set<const Input *> Readers;
    /// Those that have been linked with their piece, or its bounds, to itself.
    std::set<const Input *> Apart;
    std::optional<Gathering> Together;
  };

  void remove(Input &Old);

  std::atomic<uint64_t> LastNumber{0};
  /// Held around the other while a section is laid out.
  std::mutex GatherMutex;
  std::mutex Mutex;
  std::map<std::pair<JITDylib *, uint64_t>, const Input *> Unsearched;
  llvm::DenseMap<Symbol, std::weak_ptr<Input>> ByAnchor;
  std::map<Key, std::set<const Piece *>> Commons;
  std::map<Key, std::set<Input *>> Sharers;
  std::map<Key, NamedSection> Sections;
};

} // namespace outboard

#endif // OUTBOARD_ORC_INPUTS_H
