//===- Services.h - What an executor offers in Setup ------------*- C++ -*-===//
///
/// \file
/// The names and signatures of Outboard's own services, which both halves must
/// agree on. All are part of the wire protocol, so none may change.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_PROTOCOL_SERVICES_H
#define OUTBOARD_PROTOCOL_SERVICES_H

#include "Protocol/StockServices.h"

namespace outboard::service {

/// Keys in the bootstrap map.
inline constexpr char VersionKey[] = "outboard.version";
inline constexpr char PidKey[] = "outboard.pid";
/// Listed if it is in a sandbox.
inline constexpr char ConfinedKey[] = "outboard.confined";
/// The version of the ring's layout, if the executor was handed one.
inline constexpr char RingKey[] = "outboard.shm";
/// A random number, and the symbol at which the executor keeps it. Finding it
/// there shows that a pid is the executor's.
inline constexpr char TokenKey[] = "outboard.token";
inline constexpr char Token[] = "__outboard_token";
/// From the thread pointer to the executable's own thread-local block.
inline constexpr char ThreadLocalBlockKey[] = "outboard.tls";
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
  /// stdout is flushed at each line, as on a terminal, so a crash loses little.
  BufferLines = 4,
};

/// Calls a C function: (its address, a CallShape, the words that the shape
/// counts) -> one word. The words have no count of their own before them.
inline constexpr char CallFunction[] = "__outboard_call_function";

/// (tag, CallShape) -> a C function that sends its arguments to the controller
/// as a call to that tag.
inline constexpr char MakeThunk[] = "__outboard_make_thunk";
using MakeThunkSignature = sps::SPSExpected<SPSAddress>(uint64_t, uint64_t);

/// Calls a C function by its signature; see Signatures.h.
inline constexpr char CallDynamic[] = "__outboard_call_dynamic";
/// (tag, signature): as MakeThunk.
inline constexpr char MakeDynamicThunk[] = "__outboard_make_dynamic_thunk";
using MakeDynamicThunkSignature = sps::SPSExpected<SPSAddress>(uint64_t,
                                                               sps::SPSString);

/// From now on, what the user's code throws gives a Result with ThrewTag. Like
/// the next three, it takes and gives nothing.
inline constexpr char CatchExceptions[] = "__outboard_catch_exceptions";
/// Sends stderr where stdout goes, in every fork too, and buffers neither.
inline constexpr char MergeOutput[] = "__outboard_merge_output";
/// Only takes stdout's buffer away.
inline constexpr char UnbufferOutput[] = "__outboard_unbuffer_output";
/// As FlushStreams, but waits for a thread that is using stdout or stderr.
inline constexpr char FlushOutput[] = "__outboard_flush_output";

/// () -> LLVM's name for the processor, and its features, such as "+avx2".
inline constexpr char DescribeCPU[] = "__outboard_describe_cpu";
using CPUDescription = std::pair<std::string, std::vector<std::string>>;
using DescribeCPUSignature =
    sps::SPSTuple<sps::SPSString, sps::SPSSequence<sps::SPSString>>();

/// (a System V segment, its first word) -> where the executor attached it.
inline constexpr char AttachBuffer[] = "__outboard_attach_buffer";
using AttachBufferSignature = sps::SPSExpected<SPSAddress>(int32_t, uint64_t);

/// \name Mapping a buffer
/// Each takes whole pages of the zone, or only their size with a null start,
/// and gives where it mapped them.
/// @{
/// Also takes whether to ask for huge pages.
inline constexpr char MapZeros[] = "__outboard_map_zeros";
using MapZerosSignature =
    sps::SPSExpected<SPSAddress>(sps::SPSExecutorAddrRange, bool);
/// Also takes whether it is writable, and a segment's number and creation time.
inline constexpr char MapSegment[] = "__outboard_map_segment";
using MapSegmentSignature = sps::SPSExpected<SPSAddress>(
    sps::SPSExecutorAddrRange, bool, uint64_t, uint64_t);
/// Also takes whether it is writable, paths to try, and the device and inode.
inline constexpr char MapFile[] = "__outboard_map_file";
using MapFileSignature = sps::SPSExpected<SPSAddress>(
    sps::SPSExecutorAddrRange, bool, sps::SPSSequence<sps::SPSString>, uint64_t,
    uint64_t);
/// @}

/// Undoes any of those four.
inline constexpr char DetachBuffer[] = "__outboard_detach_buffer";
using DetachBufferSignature = void(SPSAddress);

/// (whole pages of code, their .eh_frame_hdr): lets the unwinder find it.
inline constexpr char AddUnwindIndex[] = "__outboard_add_unwind_index";
using AddUnwindIndexSignature = sps::SPSError(sps::SPSExecutorAddrRange,
                                              SPSAddress);
/// Takes the start of that code.
inline constexpr char RemoveUnwindIndex[] = "__outboard_remove_unwind_index";
using RemoveUnwindIndexSignature = sps::SPSError(SPSAddress);

/// () -> how thread pointers are aligned, and the (offset, size) of each area
/// beside them that a JIT may use, best first.
inline constexpr char ThreadLocalAreas[] = "__outboard_thread_local_rooms";
using ThreadLocalAreasSignature = sps::SPSTuple<
    uint64_t, sps::SPSSequence<sps::SPSTuple<int64_t, uint64_t>>>();
/// (key, offset, size, the image of its first bytes): initialises a block in
/// every thread, now and until it is undefined.
inline constexpr char DefineThreadLocals[] = "__outboard_define_thread_locals";
using DefineThreadLocalsSignature = sps::SPSError(uint64_t, int64_t, uint64_t,
                                                  sps::SPSExecutorAddrRange);
inline constexpr char UndefineThreadLocals[] =
    "__outboard_undefine_thread_locals";
using UndefineThreadLocalsSignature = sps::SPSError(uint64_t);
/// (a library's thread-local variable) -> its offset.
inline constexpr char FindThreadLocal[] = "__outboard_find_thread_local";
using FindThreadLocalSignature = sps::SPSExpected<int64_t>(sps::SPSString);

/// Listed under their own names if libgcc_s has them, since dlsym() can't find
/// them there. They are behind __builtin_cpu_supports() and target_clones.
inline constexpr const char *CPUFeatureSymbols[] = {
    "__cpu_model", "__cpu_features2", "__cpu_indicator_init"};

/// Not wrappers: C functions like __cxa_atexit, whose third argument is an
/// object's handle. That is a word that holds the address of the table.
inline constexpr char AtExit[] = "__outboard_at_exit";
inline constexpr char AtThreadExit[] = "__outboard_at_thread_exit";
/// The same, for a handler that takes the exit status first.
inline constexpr char OnExit[] = "__outboard_on_exit";
inline constexpr char ExitHandlerTable[] = "__outboard_exit_handler_table";
/// Runs those handles' handlers: the serving thread's, and then the process's.
/// Their destructor functions are then the controller's to run.
inline constexpr char RunExitHandlers[] = "__outboard_run_exit_handlers";
/// Calls the function that each of these words points to.
inline constexpr char RunInitializers[] = "__outboard_run_initializers";
using AddressListSignature = void(SPSAddresses);
inline constexpr char ForgetExitHandlers[] = "__outboard_forget_exit_handlers";
using ForgetExitHandlersSignature = sps::SPSError(SPSAddress);
/// (a handle, arguments): forgets all but the handlers with those arguments.
inline constexpr char SpareExitHandlers[] = "__outboard_spare_exit_handlers";
using SpareExitHandlersSignature = void(SPSAddress, SPSAddresses);
/// (a handle, its place in link order, the word of its last constructor or
/// null, the priority and the word of each destructor function): has exit() run
/// them, if that constructor has run.
inline constexpr char AddDestructors[] = "__outboard_add_destructors";
using SPSDestructors = sps::SPSSequence<sps::SPSTuple<int64_t, SPSAddress>>;
using AddDestructorsSignature = sps::SPSError(SPSAddress, uint64_t, SPSAddress,
                                              SPSDestructors);
/// Gives each signal whose handler lies in that code its default action.
inline constexpr char ResetSignalHandlers[] =
    "__outboard_reset_signal_handlers";
using ResetSignalHandlersSignature = sps::SPSError(sps::SPSExecutorAddrRange);
/// (from, to).
inline constexpr char CopyMemory[] = "__outboard_copy_memory";
using CopyMemorySignature = sps::SPSError(sps::SPSExecutorAddrRange,
                                          SPSAddress);
/// Not a wrapper: (a C function, a word) calls the function with both, and
/// gives its result. The vector registers and errno are then as they were.
inline constexpr char Reenter[] = "__outboard_reenter";
/// Replaces each word with what the function that it points to returns.
inline constexpr char ResolveIndirectFunctions[] =
    "__outboard_resolve_indirect_functions";
using ResolveIndirectFunctionsSignature =
    sps::SPSError(sps::SPSExecutorAddrRange);

/// (a key of the controller's, an ELF object): lists it for a debugger.
inline constexpr char AddDebugObject[] = "__outboard_add_debug_object";
using AddDebugObjectSignature = void(uint64_t, sps::SPSString);
inline constexpr char RemoveDebugObject[] = "__outboard_remove_debug_object";
using RemoveDebugObjectSignature = void(uint64_t);
/// Lets any process of the same user attach. Takes and gives nothing.
inline constexpr char AllowDebugger[] = "__outboard_allow_debugger";
/// Returns once one has.
inline constexpr char AwaitDebugger[] = "__outboard_await_debugger";
using AwaitDebuggerSignature = sps::SPSError();
inline constexpr char AppendToPerfMap[] = "__outboard_append_to_perf_map";
using AppendToPerfMapSignature = sps::SPSError(sps::SPSString);

/// () -> address space for the controller to deal out, as it does the arena.
/// From then on the same sequence of libraries and thunks gets the same
/// addresses in every fork. Listed only if there can be checkpoints.
inline constexpr char ReserveZone[] = "__outboard_reserve_zone";
using ReserveZoneSignature = sps::SPSExpected<sps::SPSExecutorAddrRange>();

/// (its number, whether other threads are allowed) -> false if another call was
/// under way. Otherwise it has parked a fork.
inline constexpr char Checkpoint[] = "__outboard_checkpoint";
using CheckpointSignature = sps::SPSExpected<bool>(uint64_t, bool);

/// A library's path, and where it ends.
using PlacedLibrary = std::pair<std::string, llvm::orc::ExecutorAddr>;
using SPSPlacedLibraries =
    sps::SPSSequence<sps::SPSTuple<sps::SPSString, sps::SPSExecutorAddr>>;
/// A path that doesn't depend on the working directory, and what the library
/// needs from outside the zone, dependencies first.
using LoadRecipe = std::pair<std::string, std::vector<PlacedLibrary>>;
using SPSLoadRecipe = sps::SPSTuple<sps::SPSString, SPSPlacedLibraries>;

/// (a path) -> how another fork can load that library as this one just has.
inline constexpr char LoadLibrary[] = "__outboard_load_library";
using LoadLibrarySignature = sps::SPSExpected<SPSLoadRecipe>(sps::SPSString);

/// (such a recipe) -> the library's handle.
inline constexpr char RepeatLoad[] = "__outboard_repeat_load";
using RepeatLoadSignature =
    sps::SPSExpected<sps::SPSExecutorAddr>(SPSLoadRecipe);

/// Flushes the C and C++ streams. Takes and gives nothing.
inline constexpr char FlushStreams[] = "__outboard_flush_streams";

/// Fills and protects pages of the arena, and runs the finalize actions.
inline constexpr char CommitMemory[] = "__outboard_commit_memory";
using CommitMemorySignature = sps::SPSError(sps::SPSFinalizeRequest);

/// Runs the actions, last first, and returns the ranges to zero pages.
inline constexpr char ReleaseMemory[] = "__outboard_release_memory";
using ReleaseMemorySignature =
    sps::SPSError(sps::SPSSequence<sps::SPSWrapperFunctionCall>, SPSRanges);

/// Whether a call to that service is a call of the user's.
inline bool entersUsersCode(llvm::StringRef Service) {
  return llvm::is_contained<llvm::StringRef>(
      {CallFunction, CallDynamic, RunAsMain, RunAsVoidFunction,
       RunAsIntFunction, RunInitializers, RunExitHandlers},
      Service);
}

} // namespace outboard::service

#endif // OUTBOARD_PROTOCOL_SERVICES_H
