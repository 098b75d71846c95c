//===- Functions.cpp - Calls in both directions, from C -------------------===//

#include "C/Executor.h"
#include "C/Signature.h"
#include "Controller/Session.h"
#include "Orc/LongDoubles.h"

using namespace llvm;
using namespace outboard;
using namespace outboard::capi;

struct outboard_function {
  ExecutorRef Executor;
  outboard::detail::Prototype Type;
  Code::Symbol Callee;
  std::string Name;
  /// The parameters that point to what the executor has another format for.
  std::vector<size_t> Foreign;
};

static outboard_error *
makeFunction(const outboard_executor &Executor, const char *Name,
             const char *Text, outboard_function **Result,
             function_ref<Expected<Code::Symbol>(Code &)> Find) {
  return Executor.Ref.run([&](LiveExecutor &Live) -> Error {
    std::vector<CType> Pointees;
    Expected<CSignature> Signature = parseSignature(Text, &Pointees);
    if (!Signature)
      return Signature.takeError();
    Expected<Code::Symbol> Callee = Find(*Live.TheCode);
    if (!Callee)
      return asLinkError(Callee.takeError());
    *Result = new outboard_function{
        Executor.Ref, outboard::detail::Prototype(std::move(*Signature)),
        std::move(*Callee), Name};
    for (auto [Index, Each] : enumerate(Pointees))
      if (LongDoubleConverter({Each},
                              Live.TheSession->launched().setup().Triple))
        (*Result)->Foreign.push_back(Index);
    return Error::success();
  });
}

outboard_error *outboard_function_named(outboard_executor *Executor,
                                        const char *Name, const char *Signature,
                                        outboard_function **Result) {
  clear(Result);
  OUTBOARD_REQUIRE(Executor, "executor");
  OUTBOARD_REQUIRE(Name, "name");
  OUTBOARD_REQUIRE(Signature, "signature");
  OUTBOARD_REQUIRE(Result, "function");
  return makeFunction(*Executor, Name, Signature, Result,
                      [&](Code &Within) { return Within.lookUp(Name); });
}

outboard_error *outboard_function_at(outboard_executor *Executor,
                                     outboard_address Address,
                                     const char *Signature,
                                     outboard_function **Result) {
  clear(Result);
  OUTBOARD_REQUIRE(Executor, "executor");
  OUTBOARD_REQUIRE(Address, "address");
  OUTBOARD_REQUIRE(Signature, "signature");
  OUTBOARD_REQUIRE(Result, "function");
  return makeFunction(*Executor, "", Signature, Result, [&](Code &) {
    return Code::Symbol{orc::ExecutorAddr(Address)};
  });
}

outboard_address outboard_function_address(const outboard_function *Callable) {
  return Callable ? Callable->Callee.Address.getValue() : 0;
}

void outboard_function_free(outboard_function *Callable) { delete Callable; }

/// Whichever was copied back last would undo what the code wrote to the other.
static Error checkOverlap(ArrayRef<CArgument> Earlier, const CArgument &Next) {
  auto IsWritten = [](const CArgument &Each) {
    return Each.direction() >= CArgument::Out && !Each.bytes().empty();
  };
  if (IsWritten(Next))
    for (auto [Index, Each] : enumerate(Earlier))
      if (IsWritten(Each) && Each.bytes().begin() < Next.bytes().end() &&
          Next.bytes().begin() < Each.bytes().end())
        return argumentError(
            "arguments " + Twine(Index + 1) + " and " +
            Twine(Earlier.size() + 1) +
            " overlap, and both would be copied back; make one const, or use "
            "shared memory");
  return Error::success();
}

static Error convertArguments(ArrayRef<outboard_argument> Given,
                              const CSignature &Signature,
                              const SharedRanges &Shared,
                              SmallVectorImpl<CArgument> &Converted) {
  static_assert(int(CArgument::InOut) == OUTBOARD_INOUT);
  for (auto [Index, Each] : enumerate(Given)) {
    // C may have put any number there.
    auto Passing = outboard::detail::fromBytes<unsigned>(
        reinterpret_cast<const char *>(&Each.passing));
    if (Passing > OUTBOARD_INOUT)
      return argumentError("argument " + Twine(Index + 1) +
                           " has an unknown way of passing");
    CArgument Next(CArgument::Direction(Passing), Each.data, Each.size);
    if (Passing != OUTBOARD_VALUE && Index < Signature.Parameters.size() &&
        is_contained({CType::Pointer, CType::String},
                     Signature.Parameters[Index].kind()))
      if (orc::ExecutorAddr There = Shared.translate(Next.bytes()))
        Next = There;
    if (Error Err = checkOverlap(Converted, Next))
      return Err;
    Converted.push_back(Next);
  }
  return Error::success();
}

outboard_error *outboard_call(const outboard_function *Callable,
                              const outboard_argument *Arguments, size_t Count,
                              void *Result, size_t ResultSize, double Timeout) {
  OUTBOARD_REQUIRE(Callable, "function");
  OUTBOARD_REQUIRE(Arguments || !Count, "arguments");
  auto Call = [&](LiveExecutor &Live) -> Error {
    const auto &[Address, IsRemoved] = Callable->Callee;
    if (IsRemoved && *IsRemoved)
      return asLinkError(
          makeError("the module of '" + Callable->Name + "' has been removed"));
    SmallVector<CArgument, 8> Converted;
    if (Error Err =
            convertArguments({Arguments, Count}, Callable->Type.Signature,
                             Live.Shared, Converted))
      return Err;
    for (size_t Index : Callable->Foreign)
      if (Index < Count && Converted[Index].direction() != CArgument::ByValue)
        return argumentError(
            "argument " + Twine(Index + 1) +
            " holds a long double, which the executor has another format for; "
            "only one that is passed by value is converted");
    if (Error Err = Live.TheCode->initialize())
      return asLinkError(std::move(Err));
    std::optional<CArgument> Place;
    if (Result)
      Place.emplace(CArgument::Out, Result, ResultSize);
    return outboard::detail::callDynamic(
        *Live.TheSession, {Callable->Type, Address, Converted, Place});
  };
  return Callable->Executor.run(Call, Timeout);
}

static DynamicCallee adaptCallback(const outboard_executor &Executor,
                                   outboard_callback_fn Callback,
                                   void *Context) {
  return [=, Ref = Executor.Ref, Gate = Executor.Callbacks](
             MutableArrayRef<char> Result,
             ArrayRef<MutableArrayRef<char>> Arguments) {
    std::shared_ptr<LiveExecutor> Live = Ref.lock();
    CallGate::Pass Admitted(*Gate);
    if (!Live || !Admitted)
      return;
    Live->awaitOutput(/*Watch=*/nullptr);

    // A frame aligns its values only to a word.
    auto Aligned = [](ArrayRef<char> Bytes) {
      SmallVector<std::max_align_t, 1> Copy(
          Bytes.size() / sizeof(std::max_align_t) + 1);
      std::memset(Copy.data(), 0, Copy.size_in_bytes());
      copy(Bytes, reinterpret_cast<char *>(Copy.data()));
      return Copy;
    };
    auto Room = Aligned(Result);
    auto Copies = to_vector<4>(map_range(Arguments, Aligned));
    SmallVector<const void *> Values;
    for (auto [Bytes, Copy] : zip_equal(Arguments, Copies))
      Values.push_back(Bytes.data() ? Copy.data() : nullptr);
    Callback(Context, Room.data(), Values.data());
    std::copy_n(reinterpret_cast<char *>(Room.data()), Result.size(),
                Result.data());
  };
}

outboard_error *outboard_expose(outboard_executor *Executor, const char *Name,
                                const char *Text, outboard_callback_fn Callback,
                                void *Context, outboard_address *Address) {
  clear(Address);
  OUTBOARD_REQUIRE(Executor, "executor");
  OUTBOARD_REQUIRE(Name || Address, "name");
  OUTBOARD_REQUIRE(Text, "signature");
  OUTBOARD_REQUIRE(Callback, "callback");
  return Executor->Ref.run([&](LiveExecutor &Live) -> Error {
    Expected<CSignature> Signature = parseSignature(Text);
    if (!Signature)
      return Signature.takeError();
    Expected<orc::ExecutorAddr> Thunk =
        expose(Live.TheCode->remote(), std::move(*Signature),
               adaptCallback(*Executor, Callback, Context));
    if (!Thunk)
      return Thunk.takeError();
    if (Name)
      if (Error Err = Live.TheCode->define(Name, *Thunk))
        return asLinkError(std::move(Err));
    if (Address)
      *Address = Thunk->getValue();
    return Error::success();
  });
}
