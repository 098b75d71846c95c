//===- CompilerRuntime.cpp - What every link line ends with ---------------===//

#include "Orc/CompilerRuntime.h"
#include "Link/Input/SearchPath.h"

#include "llvm/ExecutionEngine/Orc/ExecutionUtils.h"
#include "llvm/ExecutionEngine/Orc/ObjectFileInterface.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

/// Natively each program has a hidden copy. Here all share one, and a member
/// may repeat a symbol that libgcc_s has given already.
static Expected<MaterializationUnit::Interface>
readAsShared(ExecutionSession &ES, MemoryBufferRef Member) {
  auto Symbols = getObjectFileInterface(ES, Member);
  if (Symbols)
    for (auto &[Name, Flags] : Symbols->SymbolFlags)
      if (Name != Symbols->InitSymbol)
        Flags |= JITSymbolFlags::Exported | JITSymbolFlags::Weak;
  return Symbols;
}

namespace {
class CompilerRuntime final : public DefinitionGenerator {
public:
  CompilerRuntime(ObjectLayer &Layer, const Target &Arch)
      : Layer(Layer), Arch(Arch) {}

  /// ORC runs a generator for one lookup at a time.
  Error tryToGenerate(LookupState &Lookup, LookupKind Kind, JITDylib &JD,
                      JITDylibLookupFlags Flags,
                      const SymbolLookupSet &Names) override {
    // All that these define has a reserved name; one of them is each object's
    // own.
    if (Kind != LookupKind::Static || none_of(Names, [](const auto &Each) {
          StringRef Name = *Each.first;
          return Name.starts_with("__") && Name != "__dso_handle";
        }))
      return Error::success();
    if (!std::exchange(IsOpen, true))
      open();
    for (const auto &Each : Archives)
      if (Error Err = Each->tryToGenerate(Lookup, Kind, JD, Flags, Names))
        return Err;
    return Error::success();
  }

private:
  /// Without them, the link says which symbol it lacks.
  void open() {
    SearchPath Directories(Arch, {});
    for (StringRef Name : {"libgcc.a", "libc_nonshared.a"})
      if (std::optional<std::string> Path = Directories.findFile(Name))
        if (auto Opened =
                expectedToOptional(StaticLibraryDefinitionGenerator::Load(
                    Layer, Path->c_str(), {}, readAsShared)))
          Archives.push_back(std::move(*Opened));
  }

  ObjectLayer &Layer;
  const Target &Arch;
  bool IsOpen = false;
  SmallVector<std::unique_ptr<DefinitionGenerator>, 2> Archives;
};
} // namespace

std::unique_ptr<DefinitionGenerator> makeCompilerRuntime(ObjectLayer &Layer,
                                                         const Target &Arch) {
  return std::make_unique<CompilerRuntime>(Layer, Arch);
}

} // namespace outboard
