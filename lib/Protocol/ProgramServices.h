//===- ProgramServices.h - Loading one program ------------------*- C++ -*-===//
///
/// \file
/// The services of a session that accepted OneProgram, in the order in which
/// they are called. Such an executor runs calls one at a time, in order, so
/// only those with a result need be waited for.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_PROTOCOL_PROGRAMSERVICES_H
#define OUTBOARD_PROTOCOL_PROGRAMSERVICES_H

#include "Protocol/Services.h"

namespace outboard::service {

using SPSBytes = sps::SPSSequence<char>;
using SPSStrings = sps::SPSSequence<sps::SPSString>;

/// Not a wrapper function: the address that a stub must have as its
/// constructor.
inline constexpr char StubConstructor[] = "__outboard_stub_constructor";

/// Adds to the bytes of the stub library.
inline constexpr char AppendStub[] = "__outboard_append_stub";
using AppendStubSignature = void(SPSBytes);

/// Loads the stub: (the names that are to bind to the program and its libraries
/// ahead of the executor's) -> its base, and then the value of each relocation.
inline constexpr char OpenProgram[] = "__outboard_open_program";
using OpenProgramSignature =
    sps::SPSExpected<sps::SPSSequence<uint64_t>>(SPSStrings);

/// Fills part of the memory that the stub reserved.
inline constexpr char WriteProgram[] = "__outboard_write_program";
using WriteProgramSignature = void(SPSAddress, SPSBytes);

/// Has libraries' variables copied into the program as it starts. Each is (the
/// library, the name, its version or nothing, where to). An executor that lists
/// this also honours all the requests in Protocol/Environment.h.
inline constexpr char CopyVariables[] = "__outboard_copy_variables";
using CopiedVariable = std::tuple<std::string, std::string, std::string,
                                  llvm::orc::ExecutorAddrRange>;
using CopyVariablesSignature = sps::SPSError(
    sps::SPSSequence<sps::SPSTuple<sps::SPSString, sps::SPSString,
                                   sps::SPSString, sps::SPSExecutorAddrRange>>);

/// (the start routine, how many bytes were written, argv). The program runs
/// once the Result has been sent.
inline constexpr char StartProgram[] = "__outboard_start_program";
using StartProgramSignature = sps::SPSError(SPSAddress, uint64_t, SPSStrings);

} // namespace outboard::service

#endif // OUTBOARD_PROTOCOL_PROGRAMSERVICES_H
