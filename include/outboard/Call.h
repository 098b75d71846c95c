//===- Call.h - Typed calls, in both directions -----------------*- C++ -*-===//
///
/// \file
/// Everything here may be used from any number of threads at once, and from
/// handlers. A RemoteFunction, a RemoteWrapper or a SharedBuffer may outlive
/// its RemoteExecutor.
///
/// A call fails with SessionEnded or Halted, whose Outcome says how; with
/// QueueFull; or, given a deadline, with TimedOut. A call that timed out runs
/// on, and its result is dropped. Nothing is ever sent twice.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_CALL_H
#define OUTBOARD_CALL_H

#include "outboard/RemoteExecutor.h"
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
/// int)>`. It may take and return integers, enums, float, double and pointers;
/// a pointer is an ExecutorAddr on this side. Needs Outboard's own executor.
template <typename Signature> class RemoteFunction;
template <typename Return, typename... Params>
class RemoteFunction<Return(Params...)> {
  using Value = detail::Local<Return>;
  using Plain = detail::PlainSignature<Value, detail::Local<Params>...>;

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
                    Deadline Until = Deadline::never()) const {
    return convert(detail::callPlain(
        *TheSession, Plain::pack(Address, Arguments...), Until));
  }

  /// Calls it, and returns promptly. \p Then runs exactly once, as a handler of
  /// RemoteExecutor::callWrapperAsync() would.
  void async(llvm::unique_function<void(Result)> Then,
             detail::Local<Params>... Arguments,
             Deadline Until = Deadline::never()) const {
    detail::callPlain(
        *TheSession, Plain::pack(Address, Arguments...), Until,
        [Then = std::move(Then)](llvm::Expected<uint64_t> Word) mutable {
          Then(convert(std::move(Word)));
        });
  }

private:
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

/// Makes a C function in the executor that calls \p Callee here, and gives its
/// address. \p Callee takes and returns what a RemoteFunction does, with
/// ExecutorAddr for each pointer. It is kept for as long as the session, runs
/// on several threads at once if JIT'd code calls it so, and must not throw.
/// Needs Outboard's own executor.
///
/// A C function has no way to fail. If the call can't be made, as from a forked
/// child, the calling process says why and aborts.
template <typename Fn>
llvm::Expected<llvm::orc::ExecutorAddr>
expose(RemoteExecutor &Remote, Fn Callee, RunOn Thread = RunOn::Dispatcher) {
  using Plain =
      detail::PlainSignatureOf<decltype(std::function(std::declval<Fn>()))>;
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

/// Memory that this process and a local executor both have mapped. A call
/// orders the accesses on its two sides; nothing else does. The buffer may
/// outlive the session, and then still holds what the executor left in it.
class SharedBuffer {
public:
  /// \p Size zero bytes, aligned to a page. Needs Outboard's own executor,
  /// launched on this machine.
  static llvm::Expected<SharedBuffer> create(RemoteExecutor &Remote,
                                             size_t Size);

  SharedBuffer(SharedBuffer &&) noexcept;
  SharedBuffer &operator=(SharedBuffer &&) noexcept;
  /// Unmaps it in both processes, without waiting for the executor.
  ~SharedBuffer();

  /// The memory, in this process.
  template <typename T = char> llvm::MutableArrayRef<T> contents() const {
    return {static_cast<T *>(data()), size() / sizeof(T)};
  }
  void *data() const;
  size_t size() const;
  /// Where it is in the executor.
  llvm::orc::ExecutorAddr address() const;

private:
  struct Attachment;
  explicit SharedBuffer(std::unique_ptr<Attachment> Impl);

  std::unique_ptr<Attachment> Impl;
};

} // namespace outboard

#endif // OUTBOARD_CALL_H
