//===- BindingServices.h - Between libraries and a JIT ----------*- C++ -*-===//
///
/// \file
/// The loader knows nothing of a JIT's symbols, and most of those have no
/// address until they are linked, which may take the very library that wants
/// them. So a library is opened without being started, then bound, and then
/// constructed.
///
/// Only an executor that has its process to itself lists these. Like those of
/// Services.h, they are part of the wire protocol.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_PROTOCOL_BINDINGSERVICES_H
#define OUTBOARD_PROTOCOL_BINDINGSERVICES_H

#include "Protocol/StockServices.h"

namespace outboard::service {

/// (the tags of the three queries below): from now on, opening a library leaves
/// its constructors for ConstructLibrary, and an orderly end runs its
/// destructors.
inline constexpr char BindLibraries[] = "__outboard_bind_libraries";
using BindLibrariesSignature = void(uint64_t, uint64_t, uint64_t);

/// Until they are set again, a library that is opened finds these names, null.
inline constexpr char SetPlaceholders[] = "__outboard_set_placeholders";
using SetPlaceholdersSignature = void(sps::SPSSequence<sps::SPSString>);

/// A name that a library's relocations use, and its ImportFlags.
using Import = std::pair<std::string, uint8_t>;
using SPSImports = sps::SPSSequence<sps::SPSTuple<sps::SPSString, uint8_t>>;
enum ImportFlags : uint8_t {
  /// The library has a weak definition, as of an inline function or its
  /// statics.
  HasWeakCopy = 1,
  /// It needs the name, and no library defines it.
  IsUnresolved = 2,
  /// The library has a function of its own, which libc's comes ahead of.
  IsReplaced = 4,
};

/// (a library's handle) -> those of it and of what came in with it.
inline constexpr char ListImports[] = "__outboard_list_imports";
using ListImportsSignature = SPSImports(SPSAddress);

/// A name, and its address or its offset from the thread pointer.
using Export = std::pair<std::string, llvm::orc::ExecutorAddr>;

/// Binds every library's references to these, now and later.
inline constexpr char ExportSymbols[] = "__outboard_export_symbols";
using ExportSymbolsSignature =
    void(sps::SPSSequence<sps::SPSTuple<sps::SPSString, SPSAddress>>);

/// (a library's handle): runs its constructors, unless they have run.
inline constexpr char ConstructLibrary[] = "__outboard_construct_library";
using ConstructLibrarySignature = void(SPSAddress);

/// Not wrappers: what JIT'd code calls in place of libc's functions.
inline constexpr std::pair<llvm::StringRef, llvm::StringRef> LoaderFunctions[] =
    {{"dlopen", "__outboard_dlopen"},
     {"dlsym", "__outboard_dlsym"},
     {"dladdr", "__outboard_dladdr"}};

/// \name What those ask the controller
/// @{
/// (the caller's address, a name) -> as in an Export, or null.
using FindSymbolSignature = SPSAddress(SPSAddress, sps::SPSString);

/// (an address) -> its object's name and start, and its symbol's. What isn't
/// known is empty.
using AddressDescription = std::tuple<std::string, llvm::orc::ExecutorAddr,
                                      std::string, llvm::orc::ExecutorAddr>;
using DescribeAddressSignature =
    sps::SPSTuple<sps::SPSString, SPSAddress, sps::SPSString, SPSAddress>(
        SPSAddress);

/// Exports those of a plugin's imports that JIT'd code defines, and says
/// whether that was all of them.
using SupplyImportsSignature = bool(SPSImports);
/// @}

/// The name in the loader's complaint of an undefined symbol, or else nothing.
/// Assumes glibc's words; test/embedding/libraries.test checks it.
inline llvm::StringRef undefinedSymbolIn(llvm::StringRef Complaint) {
  return Complaint.split(": undefined symbol: ").second.split(',').first;
}

} // namespace outboard::service

#endif // OUTBOARD_PROTOCOL_BINDINGSERVICES_H
