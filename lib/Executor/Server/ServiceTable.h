//===- ServiceTable.h - Putting services on the wire ------------*- C++ -*-===//
///
/// \file
/// A service is a plain class that knows nothing of the wire. But a call names
/// only a function, and a wrapper function gets no context, whether it is
/// called by a frame or as an allocation action. So an adapter, and nothing
/// else, finds its object through the thread.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_EXECUTOR_SERVER_SERVICETABLE_H
#define OUTBOARD_EXECUTOR_SERVER_SERVICETABLE_H

#include "Protocol/Frame.h"
#include "outboard/detail/SPSShape.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringMap.h"

namespace outboard {

/// The symbols of Setup, and what stands behind each. Filled by one thread
/// before the first call, and only read after that.
class ServiceTable {
public:
  using RawResult = llvm::orc::shared::CWrapperFunctionBuffer;
  using Wrapper = RawResult(const char *Arguments, size_t Size);
  using ArgumentCheck = bool(llvm::ArrayRef<char>);

  /// Makes a table the one whose objects this thread's adapters find.
  class CallScope {
  public:
    explicit CallScope(const ServiceTable &Table)
        : Outer(std::exchange(Serving, &Table)) {}
    CallScope(const CallScope &) = delete;
    ~CallScope() { Serving = Outer; }

  private:
    const ServiceTable *Outer;
  };

  /// Gives the object whose member functions are published for its type.
  template <typename Service> void provide(Service &Object) {
    Objects[&TypeKey<Service>] = &Object;
  }
  /// For an adapter: that object, in the table whose call this thread runs.
  template <typename Service> static Service &object() {
    assert(Serving && "a service was called outside a call");
    return *static_cast<Service *>(Serving->Objects.lookup(&TypeKey<Service>));
  }

  /// A function, or a member of a provided object, as a wrapper function.
  template <typename Signature, auto Function>
  static RawResult adapter(const char *Arguments, size_t Size) {
    return llvm::orc::shared::WrapperFunction<Signature>::handle(
               Arguments, Size, bind(Function))
        .release();
  }

  /// Arguments that don't fit \p Signature never reach the deserializer.
  template <typename Signature, auto Function>
  void publish(llvm::StringRef Name) {
    publishWrapper(Name, adapter<Signature, Function>,
                   detail::SPSSignature<Signature>::checkArguments);
  }
  void publishWrapper(llvm::StringRef Name, Wrapper *Function,
                      ArgumentCheck *Passes);
  template <typename T> void publishAddress(llvm::StringRef Name, T *Address) {
    Symbols[Name] = llvm::orc::ExecutorAddr::fromPtr(Address);
  }

  const llvm::StringMap<llvm::orc::ExecutorAddr> &symbols() const {
    return Symbols;
  }

  std::optional<llvm::StringRef> findName(uint64_t Address) const;
  /// The name of the service at \p Address, if it can't take \p Arguments.
  std::optional<llvm::StringRef>
  findMismatch(uint64_t Address, llvm::ArrayRef<char> Arguments) const;

private:
  struct Check {
    uint64_t Address;
    ArgumentCheck *Passes;
    llvm::StringRef Name;
  };

  const Check *findCheck(uint64_t Address) const;

  template <typename Function> static Function *bind(Function *Free) {
    return Free;
  }
  template <typename Service, typename Result, typename... Params>
  static auto bind(Result (Service::*Method)(Params...)) {
    return [Method](Params... Arguments) -> Result {
      return (object<Service>().*Method)(Arguments...);
    };
  }

  template <typename Service> static inline char TypeKey;
  static inline thread_local const ServiceTable *Serving = nullptr;

  llvm::StringMap<llvm::orc::ExecutorAddr> Symbols;
  /// Sorted by address.
  std::vector<Check> Checks;
  llvm::SmallDenseMap<const char *, void *, 16> Objects;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_SERVER_SERVICETABLE_H
