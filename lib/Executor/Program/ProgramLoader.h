//===- ProgramLoader.h - Becoming one program -------------------*- C++ -*-===//
///
/// \file
/// The executor's half of a command-line link. It loads the stub library that
/// the controller made (see Link/Image/StubLibrary.h), says what the loader
/// resolved, takes the program's bytes, and jumps to them.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_EXECUTOR_PROGRAM_PROGRAMLOADER_H
#define OUTBOARD_EXECUTOR_PROGRAM_PROGRAMLOADER_H

#include "Executor/Glibc/DeferredLibraries.h"
#include "Executor/Glibc/Overrides.h"
#include "Protocol/ProgramServices.h"
#include "System/Descriptor.h"

#include "llvm/ExecutionEngine/Orc/Shared/ExecutorAddress.h"
#include "llvm/Support/Error.h"

namespace outboard {

/// For one thread. Once the program runs, this must never be destroyed.
class ProgramLoader {
public:
  /// Until this is called, open() refuses.
  void allow() { IsAllowed = true; }

  /// A failure shows in open().
  void appendStub(llvm::ArrayRef<char> Bytes);
  /// Gives the stub's base, and then the value of each of its relocations.
  llvm::Expected<std::vector<uint64_t>>
  open(const std::vector<std::string> &OverrideNames);
  /// The stub's constructor must call this, inside open().
  void deferNewLibraries();
  void write(llvm::orc::ExecutorAddr Address, llvm::ArrayRef<char> Bytes);
  llvm::Error
  copyVariables(const std::vector<service::CopiedVariable> &Variables);
  llvm::Error prepare(llvm::orc::ExecutorAddr Start, uint64_t ExpectedBytes,
                      const std::vector<std::string> &Arguments);

  bool isPrepared() const { return Argc != 0; }
  [[noreturn]] void run();

private:
  llvm::orc::ExecutorAddrRange rangeOf(const Elf64_Phdr &Segment) const;
  void buildStartVector(llvm::ArrayRef<std::string> Arguments);

  bool IsAllowed = false;
  Descriptor StubFile;
  std::string StubProblem;
  size_t OlderLibraries = 0;
  std::optional<LoadedLibrary> Stub;
  /// The stub's loadable segments, but for the first, which is its own.
  std::vector<Elf64_Phdr> ImageSegments;
  llvm::orc::ExecutorAddrRange Image;
  uint64_t BytesWritten = 0;
  int64_t ThreadLocalOffset = 0;
  DeferredLibraries Libraries;
  Overrides Replaced;
  /// Made last of all, since `environ` may be among them.
  std::vector<std::pair<const void *, llvm::orc::ExecutorAddrRange>> Copies;

  llvm::orc::ExecutorAddr StartRoutine;
  int Argc = 0;
  std::string ArgumentText;
  /// argv, envp and the auxiliary vector, end to end as the kernel gives them.
  std::vector<char *> StartVector;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_PROGRAM_PROGRAMLOADER_H
