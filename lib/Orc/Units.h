//===- Units.h - Adding an object or a module -------------------*- C++ -*-===//
///
/// \file
/// ORC's own units overlook some of what a static linker sees: destructors,
/// .ctors in IR, symbols from module-level assembly and default versions. These
/// don't, and they tell the other inputs what they must know.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_ORC_UNITS_H
#define OUTBOARD_ORC_UNITS_H

#include "Orc/Inputs.h"

#include "llvm/ExecutionEngine/Orc/Layer.h"

namespace outboard {

class JITState;

/// Has \p Layer emit \p Object when one of its symbols is wanted.
std::unique_ptr<llvm::orc::MaterializationUnit>
makeObjectUnit(llvm::orc::ObjectLayer &Layer,
               std::unique_ptr<llvm::MemoryBuffer> Object,
               llvm::orc::MaterializationUnit::Interface Symbols,
               std::shared_ptr<Input> Summary);

/// As ObjectLayer::add(). \p Symbols is what ORC has found in it.
llvm::Error addObject(JITState &State, llvm::orc::ObjectLayer &Layer,
                      llvm::orc::ResourceTrackerSP Owner,
                      std::unique_ptr<llvm::MemoryBuffer> Object,
                      llvm::orc::MaterializationUnit::Interface Symbols);

using LazyEmitter = std::function<void(
    std::unique_ptr<llvm::orc::MaterializationResponsibility>,
    llvm::orc::ThreadSafeModule, std::shared_ptr<Input>)>;

/// As IRLayer::add(). With \p Lazily, that emits the module in place of
/// \p Layer, unless its functions can't be compiled one at a time.
llvm::Error addModule(JITState &State, llvm::orc::IRLayer &Layer,
                      llvm::orc::ResourceTrackerSP Owner,
                      llvm::orc::ThreadSafeModule Code,
                      LazyEmitter Lazily = nullptr);

} // namespace outboard

#endif // OUTBOARD_ORC_UNITS_H
