//===- Services.h - What an executor offers in Setup ------------*- C++ -*-===//
///
/// \file
/// The names and signatures that both halves must agree on: first LLVM's, which
/// a stock executor offers too, and then Outboard's own. All are part of the
/// wire protocol, so none may change.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_PROTOCOL_SERVICES_H
#define OUTBOARD_PROTOCOL_SERVICES_H

#include "Support/SPS.h"

#include "llvm/ExecutionEngine/Orc/Shared/OrcRTBridge.h"

namespace outboard::service {

namespace rt = llvm::orc::rt;
using SPSAddress = sps::SPSExecutorAddr;
using SPSAddresses = sps::SPSSequence<SPSAddress>;
using SPSRanges = sps::SPSSequence<sps::SPSExecutorAddrRange>;

inline constexpr char DispatchFunction[] =
    "__llvm_orc_SimpleRemoteEPC_dispatch_fn";
inline constexpr char DispatchContext[] =
    "__llvm_orc_SimpleRemoteEPC_dispatch_ctx";

template <typename Tag>
using WriteSignature = void(sps::SPSSequence<sps::SPSTuple<SPSAddress, Tag>>);
template <typename Tag>
using ReadSignature = sps::SPSSequence<Tag>(SPSAddresses);
using ReadBuffersSignature = sps::SPSSequence<sps::SPSString>(SPSRanges);

/// Keys in the bootstrap map.
inline constexpr char VersionKey[] = "outboard.version";
inline constexpr char PidKey[] = "outboard.pid";
/// The version of the ring's layout, if the executor was handed one.
inline constexpr char RingKey[] = "outboard.shm";
inline constexpr uint64_t Version = 1;
inline constexpr uint64_t RingVersion = 1;

/// Takes up the extensions: (version, AcceptFlags, frame limit) -> the arena
/// for JIT'd code, which is empty if there is none. If called at all, it is the
/// first call.
inline constexpr char Accept[] = "__outboard_accept";
using AcceptSignature = sps::SPSExecutorAddrRange(uint64_t, uint64_t, uint64_t);
enum AcceptFlags : uint64_t {
  /// Every frame after this call's Result goes through the ring.
  UseRing = 1,
  /// The executor is to become one program: it starts no thread and reserves
  /// no arena.
  OneProgram = 2,
};

/// Calls a C function: (its address, a CallShape, the words that the shape
/// counts) -> one word. The words have no count of their own before them.
inline constexpr char CallFunction[] = "__outboard_call_function";

/// (tag, CallShape) -> a C function that sends its arguments to the controller
/// as a call to that tag.
inline constexpr char MakeThunk[] = "__outboard_make_thunk";
using MakeThunkSignature = sps::SPSExpected<SPSAddress>(uint64_t, uint64_t);

/// (a System V segment, its first word) -> where the executor attached it.
inline constexpr char AttachBuffer[] = "__outboard_attach_buffer";
using AttachBufferSignature = sps::SPSExpected<SPSAddress>(int32_t, uint64_t);
inline constexpr char DetachBuffer[] = "__outboard_detach_buffer";
using DetachBufferSignature = void(SPSAddress);

/// Fills and protects pages of the arena, and runs the finalize actions.
inline constexpr char CommitMemory[] = "__outboard_commit_memory";
using CommitMemorySignature = sps::SPSError(sps::SPSFinalizeRequest);

/// Runs the actions, last first, and returns the ranges to zero pages.
inline constexpr char ReleaseMemory[] = "__outboard_release_memory";
using ReleaseMemorySignature =
    sps::SPSError(sps::SPSSequence<sps::SPSWrapperFunctionCall>, SPSRanges);

} // namespace outboard::service

#endif // OUTBOARD_PROTOCOL_SERVICES_H
