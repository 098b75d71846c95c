//===- Call.h - Typed calls, in both directions -----------------*- C++ -*-===//
///
/// \file
/// Everything here may be used from any number of threads at once, and from
/// handlers. A function or a wrapper may outlive its RemoteExecutor.
///
/// A call fails with SessionEnded or Halted, whose Outcome says how; with
/// QueueFull; under SessionOptions::CatchExceptions, with Threw; or, given a
/// deadline, with TimedOut. A call that timed out runs on, and its result is
/// dropped. No function is ever run twice.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_CALL_H
#define OUTBOARD_CALL_H

#include "outboard/Buffers.h"
#include "outboard/RemoteExecutor.h"
#include "outboard/detail/DynamicCall.h"
#include "outboard/detail/PlainCall.h"
#include "outboard/detail/SPSCall.h"

namespace outboard {

/// Which thread runs a function that JIT'd code has called.
enum class RunOn {
  /// Whichever the session's TaskDispatcher chooses. It may block.
  Dispatcher,
  /// Whichever reads the call: often the one that is waiting for that very
  /// JIT'd code, which makes this the fastest. It must be brief, and must take
  /// no lock that is ever held across a call to the executor.
  Reader,
};

namespace detail {
using Bytes = sps::WrapperFunctionBuffer;
template <typename T>
using Continuation = llvm::unique_function<void(Fallible<T>)>;

std::shared_ptr<Session> sessionOf(RemoteExecutor &Remote);
llvm::Expected<uint64_t>
callPlain(Session &TheSession, llvm::ArrayRef<uint64_t> Words, Deadline Until);
void callPlain(Session &TheSession, llvm::ArrayRef<uint64_t> Words,
               Deadline Until, Continuation<uint64_t> Then);
llvm::Expected<Bytes> callWrapper(Session &TheSession,
                                  llvm::orc::ExecutorAddr Callee,
                                  const Bytes &Arguments, Deadline Until);
void callWrapper(Session &TheSession, llvm::orc::ExecutorAddr Callee,
                 const Bytes &Arguments, Deadline Until,
                 Continuation<Bytes> Then);
llvm::Error mismatchedResult();
Bytes mismatchedArguments();
llvm::Expected<llvm::orc::ExecutorAddr>
expose(RemoteExecutor &Remote, CallShape Shape, RunOn Thread,
       llvm::unique_function<Bytes(llvm::ArrayRef<char>)> Handler);
llvm::Error read(RemoteExecutor &Remote, llvm::orc::ExecutorAddr From, void *To,
                 size_t Size);
} // namespace detail

/// A C function in the executor, such as `RemoteFunction<double(float *,
/// int)>`. It may take and return scalars, and structs by value; see
/// CType::of(). A pointer is an ExecutorAddr on this side, or data to copy; see
/// Arguments.h. Needs Outboard's own executor.
template <typename Signature> class RemoteFunction;
template <typename Return, typename... Params>
class RemoteFunction<Return(Params...)> {
  using Value = detail::Local<Return>;
  using Plain = detail::PlainSignature<Value, detail::Local<Params>...>;
  static constexpr bool IsPlain =
      detail::IsPlain<Value, detail::Local<Params>...>;
  template <typename T> using Passed = typename detail::Passed<T>::Type;

public:
  /// Expected<Return>, or Error if the function returns void.
  using Result = detail::Fallible<Value>;

  RemoteFunction(RemoteExecutor &Remote, llvm::orc::ExecutorAddr Address)
      : TheSession(detail::sessionOf(Remote)), Address(Address) {}
  /// A move copies too, so none is ever left empty.
  RemoteFunction(const RemoteFunction &) = default;
  RemoteFunction &operator=(const RemoteFunction &) = default;

  llvm::orc::ExecutorAddr address() const { return Address; }

  /// Calls it, and waits.
  Result operator()(detail::Local<Params>... Arguments,
                    Deadline Until = Deadline::never()) const
    requires IsPlain
  {
    return convert(detail::callPlain(
        *TheSession, Plain::pack(Address, Arguments...), Until));
  }

  /// Calls it, and returns promptly. \p Then runs exactly once, as a handler of
  /// RemoteExecutor::callWrapperAsync() would.
  void async(llvm::unique_function<void(Result)> Then,
             detail::Local<Params>... Arguments,
             Deadline Until = Deadline::never()) const
    requires IsPlain
  {
    detail::callPlain(
        *TheSession, Plain::pack(Address, Arguments...), Until,
        [Then = std::move(Then)](llvm::Expected<uint64_t> Word) mutable {
          Then(convert(std::move(Word)));
        });
  }

  /// \name The same, with structs, copied data or a clock
  /// \p Elapsed, if given, gets the time that the function ran for, as the
  /// executor measured it. They are templates so that a plain call prefers the
  /// two above.
  /// @{
  template <typename = void>
  Result operator()(Passed<Params>... Arguments,
                    Deadline Until = Deadline::never(),
                    Duration *Elapsed = nullptr) const {
    ResultBytes Bytes;
    std::array<CArgument, sizeof...(Params)> List{
        detail::Passed<Params>::get(Arguments)...};
    return convert(
        detail::callDynamic(*TheSession, {prototype(), Address, List,
                                          out(Bytes), Until, Elapsed}),
        Bytes);
  }

  template <typename = void>
  void async(llvm::unique_function<void(Result)> Then,
             Passed<Params>... Arguments, Deadline Until = Deadline::never(),
             Duration *Elapsed = nullptr) const {
    auto Bytes = std::make_shared<ResultBytes>();
    std::array<CArgument, sizeof...(Params)> List{
        detail::Passed<Params>::get(Arguments)...};
    detail::callDynamic(
        *TheSession, {prototype(), Address, List, out(*Bytes), Until, Elapsed},
        [Bytes, Then = std::move(Then)](llvm::Error Err) mutable {
          Then(convert(std::move(Err), *Bytes));
        });
  }
  /// @}

private:
  using ResultBytes = std::array<char, detail::SizeOf<Value>>;

  static const detail::Prototype &prototype() {
    return detail::Prototype::of<Return, Params...>();
  }

  static Result convert(llvm::Error Err, const ResultBytes &Bytes) {
    if constexpr (!std::is_void_v<Value>)
      if (!Err)
        return detail::fromBytes<Value>(Bytes.data());
    return Err;
  }

  static Result convert(llvm::Expected<uint64_t> Word) {
    if (!Word)
      return Word.takeError();
    if constexpr (std::is_void_v<Value>)
      return llvm::Error::success();
    else
      return detail::fromWord<Value>(*Word);
  }

  std::shared_ptr<detail::Session> TheSession;
  llvm::orc::ExecutorAddr Address;
};

/// A C function whose signature is known only at run time:
///
///     DynamicFunction Scale(Remote, Address,
///                           {CType::Double, {CType::Pointer, CType::Int32}});
///     double Sum;
///     Check(Scale(out(Sum), {inout(Values), 3}));
///
/// Arguments that don't fit the signature are an error, and nothing is sent.
class DynamicFunction {
public:
  DynamicFunction(RemoteExecutor &Remote, llvm::orc::ExecutorAddr Address,
                  CSignature Signature);
  /// A move copies too, so none is ever left empty.
  DynamicFunction(const DynamicFunction &) = default;
  DynamicFunction &operator=(const DynamicFunction &) = default;

  llvm::orc::ExecutorAddr address() const { return Address; }
  const CSignature &signature() const { return Type->Signature; }

  /// As RemoteFunction's. \p Result is from out(), or `{}` to drop the result.
  llvm::Error operator()(std::optional<CArgument> Result,
                         llvm::ArrayRef<CArgument> Arguments,
                         Deadline Until = Deadline::never(),
                         Duration *Elapsed = nullptr) const;
  void async(llvm::unique_function<void(llvm::Error)> Then,
             std::optional<CArgument> Result,
             llvm::ArrayRef<CArgument> Arguments,
             Deadline Until = Deadline::never(),
             Duration *Elapsed = nullptr) const;

private:
  std::shared_ptr<detail::Session> TheSession;
  std::shared_ptr<const detail::Prototype> Type;
  llvm::orc::ExecutorAddr Address;
};

/// An SPS wrapper function in the executor, given by its tags and by the types
/// that they stand for on this side:
///
///     RemoteWrapper<SPSString(SPSString, int32_t), std::string(StringRef,
///     int)>
///
/// For an SPSExpected<Tag> result name the value's type, and for SPSError,
/// void: the function's own error then arrives as the call's. The result must
/// own its contents, as a StringRef doesn't.
template <typename SPSSignature, typename Signature = SPSSignature>
class RemoteWrapper;
template <typename SPSSignature, typename Return, typename... Params>
class RemoteWrapper<SPSSignature, Return(Params...)> {
public:
  /// Expected<Return>, or Error if that is void.
  using Result = detail::Fallible<Return>;

  RemoteWrapper(RemoteExecutor &Remote, llvm::orc::ExecutorAddr Address)
      : TheSession(detail::sessionOf(Remote)), Address(Address) {}
  /// A move copies too, so none is ever left empty.
  RemoteWrapper(const RemoteWrapper &) = default;
  RemoteWrapper &operator=(const RemoteWrapper &) = default;

  llvm::orc::ExecutorAddr address() const { return Address; }

  /// Calls it, and waits.
  Result operator()(const Params &...Arguments,
                    Deadline Until = Deadline::never()) const {
    return convert(detail::callWrapper(
        *TheSession, Address,
        detail::encodeArguments<SPSSignature>(Arguments...), Until));
  }

  /// As RemoteFunction::async().
  void async(llvm::unique_function<void(Result)> Then,
             const Params &...Arguments,
             Deadline Until = Deadline::never()) const {
    detail::callWrapper(
        *TheSession, Address,
        detail::encodeArguments<SPSSignature>(Arguments...), Until,
        [Then = std::move(Then)](llvm::Expected<detail::Bytes> Reply) mutable {
          Then(convert(std::move(Reply)));
        });
  }

private:
  static Result convert(llvm::Expected<detail::Bytes> Reply) {
    return detail::decodeResult<SPSSignature, Return>(std::move(Reply),
                                                      detail::mismatchedResult);
  }

  std::shared_ptr<detail::Session> TheSession;
  llvm::orc::ExecutorAddr Address;
};

/// Gets room for the result, and each argument's bytes: a value's own, a
/// string's text or a span's elements. A null string has null data.
using DynamicCallee = llvm::unique_function<void(
    llvm::MutableArrayRef<char> Result,
    llvm::ArrayRef<llvm::MutableArrayRef<char>> Arguments)>;

/// As the next, for a signature that is known only at run time.
llvm::Expected<llvm::orc::ExecutorAddr>
expose(RemoteExecutor &Remote, CSignature Signature, DynamicCallee Callee,
       RunOn Thread = RunOn::Dispatcher);

/// Makes a C function in the executor that calls \p Callee here, and gives its
/// address. \p Callee takes and returns what a RemoteFunction does, with
/// ExecutorAddr for each pointer. It may also take, until it returns:
///
///  - for a `const char *`, that or a StringRef, std::string_view or
///    std::string;
///  - for a pointer and a size_t count, an ArrayRef, a MutableArrayRef or a
///    std::span. Mutable elements are copied back.
///
/// It is kept for as long as the session, runs on several threads at once if
/// JIT'd code calls it so, and must not throw. Needs Outboard's own executor.
///
/// A C function has no way to fail. If the call can't be made, as from a forked
/// child, the calling process says why and aborts.
template <typename Fn>
llvm::Expected<llvm::orc::ExecutorAddr>
expose(RemoteExecutor &Remote, Fn Callee, RunOn Thread = RunOn::Dispatcher) {
  using Deduced = decltype(std::function(std::declval<Fn>()));
  if constexpr (!detail::PlainSignatureOf<Deduced>::Exists) {
    using Signature = detail::ExposedSignature<Deduced>;
    return expose(
        Remote, Signature::get(),
        [Callee = std::move(Callee)](auto Result, auto Arguments) mutable {
          Signature::apply(Callee, Result, Arguments);
        },
        Thread);
  } else {
    using Plain = typename detail::PlainSignatureOf<Deduced>::Type;
    return detail::expose(
        Remote, Plain::shape(), Thread,
        [Callee = std::move(Callee)](llvm::ArrayRef<char> Words) mutable {
          constexpr size_t Count = Plain::shape().words();
          if (Words.size() != Count * sizeof(uint64_t))
            return detail::mismatchedArguments();
          uint64_t Word = Plain::apply(Callee, Words.data(),
                                       std::make_index_sequence<Count>());
          return detail::Bytes::copyFrom(reinterpret_cast<const char *>(&Word),
                                         sizeof(Word));
        });
  }
}

/// As expose(), but makes an SPS wrapper function. \p Callee is what
/// WrapperFunction::handle() takes. A failure is an out-of-band error.
template <typename SPSSignature, typename Fn>
llvm::Expected<llvm::orc::ExecutorAddr>
exposeWrapper(RemoteExecutor &Remote, Fn Callee,
              RunOn Thread = RunOn::Dispatcher) {
  return detail::expose(
      Remote, {0, 0, 0, detail::CallShape::Wrapper}, Thread,
      [Callee = std::move(Callee)](llvm::ArrayRef<char> Arguments) mutable {
        if (!detail::SPSSignature<SPSSignature>::checkArguments(Arguments))
          return detail::mismatchedArguments();
        return llvm::orc::shared::WrapperFunction<SPSSignature>::handle(
            Arguments.data(), Arguments.size(), Callee);
      });
}

/// Inside an exposed function, and only there: the executor that called it,
/// which may be a branch. Its pointers mean something only in that one.
RemoteExecutor &caller();

/// Copies a value out of the executor. A bad address crashes the executor, as
/// it would if JIT'd code had read it.
template <typename T>
llvm::Expected<detail::Local<T>> readValue(RemoteExecutor &Remote,
                                           llvm::orc::ExecutorAddr From) {
  static_assert(std::is_trivially_copyable_v<T>);
  detail::Local<T> Value;
  if (llvm::Error Err = detail::read(Remote, From, &Value, sizeof(Value)))
    return Err;
  return Value;
}

/// The same, for a string that ends at a zero byte.
llvm::Expected<std::string> readString(RemoteExecutor &Remote,
                                       llvm::orc::ExecutorAddr From);

} // namespace outboard

#endif // OUTBOARD_CALL_H
