//===- StockServices.h - What LLVM's own executor offers --------*- C++ -*-===//
///
/// \file
/// These are spelt out here, and not taken from LLVM's headers, so that the
/// wire doesn't follow the LLVM that Outboard was built with.
///
/// LLVM 23 gives the library and memory services a second set of names, its new
/// runtime's. It also keeps the name of ResolveSymbols and gives it the
/// signature of LookupSymbols. Outboard's executor answers to both sets and
/// both signatures, and its controller uses LLVM 22's with it.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_PROTOCOL_STOCKSERVICES_H
#define OUTBOARD_PROTOCOL_STOCKSERVICES_H

#include "Support/SPS.h"

#include "llvm/ExecutionEngine/Orc/Shared/TargetProcessControlTypes.h"

namespace outboard::service {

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

/// The services that write and read lists of one kind of value.
struct AccessNames {
  const char *Write, *Read;
};
#define OUTBOARD_ACCESS(Kind)                                                  \
  {"__llvm_orc_bootstrap_mem_write_" Kind "_wrapper",                          \
   "__llvm_orc_bootstrap_mem_read_" Kind "_wrapper"}
inline constexpr AccessNames UInt8s = OUTBOARD_ACCESS("uint8s");
inline constexpr AccessNames UInt16s = OUTBOARD_ACCESS("uint16s");
inline constexpr AccessNames UInt32s = OUTBOARD_ACCESS("uint32s");
inline constexpr AccessNames UInt64s = OUTBOARD_ACCESS("uint64s");
inline constexpr AccessNames Pointers = OUTBOARD_ACCESS("pointers");
inline constexpr AccessNames Buffers = OUTBOARD_ACCESS("buffers");
#undef OUTBOARD_ACCESS
inline constexpr char ReadStrings[] =
    "__llvm_orc_bootstrap_mem_read_strings_wrapper";

inline constexpr char RunAsMain[] = "__llvm_orc_bootstrap_run_as_main_wrapper";
using RunAsMainSignature = int64_t(SPSAddress,
                                   sps::SPSSequence<sps::SPSString>);
inline constexpr char RunAsVoidFunction[] =
    "__llvm_orc_bootstrap_run_as_void_function_wrapper";
using RunAsVoidFunctionSignature = int32_t(SPSAddress);
inline constexpr char RunAsIntFunction[] =
    "__llvm_orc_bootstrap_run_as_int_function_wrapper";
using RunAsIntFunctionSignature = int32_t(SPSAddress, int32_t);

inline constexpr char RegisterEHFrame[] = "llvm_orc_registerEHFrameAllocAction";
inline constexpr char DeregisterEHFrame[] =
    "llvm_orc_deregisterEHFrameAllocAction";
using EHFrameSignature = sps::SPSError(sps::SPSExecutorAddrRange);
inline constexpr char RegisterWithGDB[] =
    "llvm_orc_registerJITLoaderGDBAllocAction";

/// A service that LLVM 23 renamed.
struct Renamed {
  const char *InLLVM22, *InLLVM23;
};

inline constexpr Renamed DylibManager = {
    "__llvm_orc_SimpleExecutorDylibManager_Instance",
    "orc_rt_ci_NativeDylibManager_Instance"};
/// (the manager, a path or "" for the process, zero) -> a handle.
inline constexpr Renamed OpenDylib = {
    "__llvm_orc_SimpleExecutorDylibManager_open_wrapper",
    "orc_rt_ci_sps_NativeDylibManager_load"};
using OpenDylibSignature = sps::SPSExpected<SPSAddress>(SPSAddress,
                                                        sps::SPSString,
                                                        uint64_t);

/// Each name, and whether it is required. One that is missing gives nothing if
/// so, and otherwise zero.
using SymbolQuery = std::vector<std::pair<std::string, bool>>;
using SPSSymbolQuery = sps::SPSSequence<sps::SPSTuple<sps::SPSString, bool>>;
using SymbolAddresses = std::vector<std::optional<llvm::orc::ExecutorAddr>>;
/// Each address with two bytes of flags, which nobody reads.
using FlaggedAddresses = std::vector<
    std::optional<std::tuple<llvm::orc::ExecutorAddr, uint8_t, uint8_t>>>;

/// LLVM 22's: (a handle, the names) -> FlaggedAddresses.
inline constexpr char ResolveSymbols[] =
    "__llvm_orc_SimpleExecutorDylibManager_resolve_wrapper";
using ResolveSymbolsSignature = sps::SPSExpected<sps::SPSSequence<
    sps::SPSOptional<sps::SPSTuple<SPSAddress, uint8_t, uint8_t>>>>(
    SPSAddress, SPSSymbolQuery);
/// LLVM 23's: (the manager, a handle, the names) -> SymbolAddresses.
inline constexpr char LookupSymbols[] =
    "orc_rt_ci_sps_NativeDylibManager_lookup";
using LookupSymbolsSignature =
    sps::SPSExpected<sps::SPSSequence<sps::SPSOptional<SPSAddress>>>(
        SPSAddress, SPSAddress, SPSSymbolQuery);

inline constexpr Renamed MemoryManager = {
    "__llvm_orc_SimpleExecutorMemoryManager_Instance",
    "orc_rt_ci_SimpleNativeMemoryMap_Instance"};
inline constexpr Renamed ReserveMemory = {
    "__llvm_orc_SimpleExecutorMemoryManager_reserve_wrapper",
    "orc_rt_ci_sps_SimpleNativeMemoryMap_reserve"};
using ReserveMemorySignature = sps::SPSExpected<SPSAddress>(SPSAddress,
                                                            uint64_t);
inline constexpr Renamed InitializeMemory = {
    "__llvm_orc_SimpleExecutorMemoryManager_initialize_wrapper",
    "orc_rt_ci_sps_SimpleNativeMemoryMap_initialize"};
using InitializeMemorySignature =
    sps::SPSExpected<SPSAddress>(SPSAddress, sps::SPSFinalizeRequest);
inline constexpr Renamed DeinitializeMemory = {
    "__llvm_orc_SimpleExecutorMemoryManager_deinitialize_wrapper",
    "orc_rt_ci_sps_SimpleNativeMemoryMap_deinitializeMultiple"};
inline constexpr Renamed ReleaseReservations = {
    "__llvm_orc_SimpleExecutorMemoryManager_release_wrapper",
    "orc_rt_ci_sps_SimpleNativeMemoryMap_releaseMultiple"};
/// Of those two, and of the mapper's like them.
using ReleaseReservationsSignature = sps::SPSError(SPSAddress, SPSAddresses);

/// For `llvm-jitlink --use-memmgr=shared`.
inline constexpr char Mapper[] =
    "__llvm_orc_ExecutorSharedMemoryMapperService_Instance";
inline constexpr char MapperReserve[] =
    "__llvm_orc_ExecutorSharedMemoryMapperService_Reserve";
inline constexpr char MapperInitialize[] =
    "__llvm_orc_ExecutorSharedMemoryMapperService_Initialize";
using MapperInitializeSignature = sps::SPSExpected<SPSAddress>(
    SPSAddress, SPSAddress, sps::SPSSharedMemoryFinalizeRequest);
inline constexpr char MapperDeinitialize[] =
    "__llvm_orc_ExecutorSharedMemoryMapperService_Deinitialize";
inline constexpr char MapperRelease[] =
    "__llvm_orc_ExecutorSharedMemoryMapperService_Release";

} // namespace outboard::service

#endif // OUTBOARD_PROTOCOL_STOCKSERVICES_H
