//===- Loader.h - Putting a linked program into an executor -----*- C++ -*-===//

#ifndef OUTBOARD_PROGRAM_LOADER_H
#define OUTBOARD_PROGRAM_LOADER_H

#include "Controller/Session.h"
#include "Link/Image/ProgramImage.h"

namespace outboard {

class Loader {
public:
  virtual ~Loader() = default;

  /// Makes room for the program, opens its libraries and finds its imports.
  virtual llvm::Expected<Placement> open() = 0;

  /// Puts bytes in that room. Several threads may call it at once.
  virtual void write(uint64_t Address, llvm::ArrayRef<char> Bytes) = 0;

  /// After the last write(). All are done before any later call runs.
  virtual llvm::Error complete(const Placement &Place) = 0;

  /// Sets the program going.
  virtual llvm::Error start(const Placement &Place,
                            llvm::ArrayRef<std::string> Argv) = 0;
};

/// Uses the services of Protocol/ProgramServices.h.
std::unique_ptr<Loader> createOutboardLoader(ExecutorProcess &Process,
                                             const ProgramImage &Image);

/// Uses only what llvm-jitlink-executor has, and refuses a program that needs
/// more.
std::unique_ptr<Loader> createStockLoader(Session &TheSession,
                                          const ImagePlan &Plan);

} // namespace outboard

#endif // OUTBOARD_PROGRAM_LOADER_H
