//===- Exports.h - What libraries see of a JIT ------------------*- C++ -*-===//
///
/// \file
/// Natively the program comes first in the loader's search. So wherever a
/// library refers to a name that JIT'd code defines, it is bound to that
/// definition, which then stays in memory until another takes its place. If
/// both have a weak definition, the one that was in the process first serves
/// both.
///
/// Nothing else is shown to the loader, so adding code costs no more for it.
/// This is the controller's side of Protocol/BindingServices.h.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_ORC_EXPORTS_H
#define OUTBOARD_ORC_EXPORTS_H

#include "Orc/Inputs.h"
#include "Orc/Internals.h"
#include "Protocol/BindingServices.h"

#include "llvm/ADT/SetVector.h"

#include <deque>

namespace outboard {

class JITState;

/// Whether \p Name is malloc() or one of its like. libc has handed out memory
/// before any JIT'd code exists, so these can't be replaced.
inline bool isAllocator(llvm::StringRef Name) {
  return llvm::is_contained({"malloc", "calloc", "realloc", "reallocarray",
                             "free", "memalign", "aligned_alloc",
                             "posix_memalign", "valloc", "pvalloc",
                             "malloc_usable_size"},
                            Name);
}

/// For the session's error reporter. The link goes on.
llvm::Error unusedAllocator(llvm::StringRef File);
/// Fails if \p Import is a function that gives a thread its stack.
llvm::Error checkForOwnStack(llvm::StringRef File, llvm::StringRef Import);

/// Thread-safe, by the ExecutionSession's lock.
class Exports {
public:
  using Address = llvm::orc::ExecutorAddr;
  using JITDylib = llvm::orc::JITDylib;
  using Symbol = llvm::orc::SymbolStringPtr;

  explicit Exports(JITState &State) : State(State) {}

  /// Has the executor leave its libraries' binding to this, if it can.
  llvm::Error enable();

  /// Makes \p JD's symbols visible. The first stands for the program.
  void searchIn(JITDylib &JD);
  /// Keeps it from ever being so.
  void exclude(JITDylib &JD) { Excluded = &JD; }
  void forget(JITDylib &JD);
  void noteAdding(JITDylib &JD, const llvm::orc::SymbolFlagsMap &Symbols);

  /// Opens a library. If it wants what has yet to be linked, its constructors
  /// wait for settle().
  llvm::Expected<Address> load(llvm::StringRef Path);

  /// Links what libraries want, binds them to it, and constructs them. What
  /// fails to link is tried again only with \p Insist, and if a library can't
  /// do without it.
  llvm::Error settle(bool Insist);
  bool hasWork();
  /// Something has been linked, which may be what had failed to. Like
  /// noteAdding(), it needs the lock.
  void noteLinked();

  /// Whether a JIT'd weak definition should give way to a library's.
  bool prefersLibrary(const Symbol &Name);
  /// Whether it was added after the constructors of a library that uses it had
  /// run. It says so once.
  bool takeLateness(const Symbol &Name);
  /// Takes no lock but a leaf.
  bool isBound(const Symbol &Name);

  void close();

private:
  struct Wish {
    bool isBound() const { return Binding.use_count(); }

    /// Nobody has asked, but the system's libraries would take the program's.
    bool IsOnlyForProgram = false;
    bool HasWeakCopy = false, IsPlaceholder = false, IsLate = false;
    llvm::orc::JITDylibSP Source = nullptr;
    /// What keeps the definition in memory, and the binding in every fork.
    std::shared_ptr<void> Pin, Binding;
  };
  enum class Effort { OnlyLinked, Link, Insist };

  JITDylib *findDefiner(const Symbol &Name, JITDylib *Asker = nullptr);
  void want(llvm::ArrayRef<service::Import> Imports);
  llvm::Expected<Address> openWithPlaceholders(llvm::StringRef Path);
  llvm::Error bindDue(Effort How);
  llvm::Error constructLibraries();

  /// \name The executor's queries
  /// @{
  Address findSymbol(Address Caller, const std::string &Name);
  service::AddressDescription describeAddress(Address At);
  bool supplyImports(const std::vector<service::Import> &Imports);
  template <typename Signature, typename Result, typename... Params>
  uint64_t answerWith(Result (Exports::*Method)(Params...));
  /// @}

  JITState &State;
  bool IsEnabled = false;
  std::mutex LoadMutex;

  JITDylib *Program = nullptr, *Excluded = nullptr;
  uint64_t LastRank = 0;
  llvm::DenseMap<JITDylib *, uint64_t> Ranks;
  std::map<uint64_t, JITDylib *> Searched;

  llvm::DenseMap<Symbol, Wish> Wishes;
  /// Those that are defined and not yet bound, and those that failed to link.
  llvm::SetVector<Symbol> Due, Stuck;
  /// So that an archive may supply what a library lacks.
  std::vector<std::shared_ptr<Input>> Unresolved;
  std::deque<Address> Unconstructed;
  bool HasWork = false;

  std::mutex BoundMutex;
  llvm::orc::SymbolNameSet Bound;
};

} // namespace outboard

#endif // OUTBOARD_ORC_EXPORTS_H
