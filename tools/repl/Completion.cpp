//===- Completion.cpp - What a name may be --------------------------------===//

#include "Completion.h"

#include "clang/Frontend/CompilerInstance.h"
#include "clang/Interpreter/Interpreter.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Sema/CodeCompleteConsumer.h"
#include "clang/Sema/Sema.h"
#include "clang/Sema/SemaCodeCompletion.h"

#include <set>

namespace outboard {

namespace {
class NameCollector final : public clang::CodeCompleteConsumer {
public:
  explicit NameCollector(llvm::StringRef Prefix)
      : CodeCompleteConsumer(withMacros()), Prefix(Prefix) {}

  void ProcessCodeCompleteResults(clang::Sema &, clang::CodeCompletionContext,
                                  clang::CodeCompletionResult *Results,
                                  unsigned Count) override {
    for (const auto &Each : llvm::ArrayRef(Results, Count)) {
      std::string Storage;
      llvm::StringRef Name = Each.getOrderedName(Storage);
      // The library's own names are offered only to one who asks.
      if (Each.Availability == CXAvailability_Available &&
          Name.starts_with(Prefix) &&
          (!Prefix.empty() || !Name.starts_with("_")))
        Names.emplace(Name);
    }
  }
  clang::CodeCompletionAllocator &getAllocator() override {
    return Unit.getAllocator();
  }
  clang::CodeCompletionTUInfo &getCodeCompletionTUInfo() override {
    return Unit;
  }

  std::set<std::string> Names;

private:
  static clang::CodeCompleteOptions withMacros() {
    clang::CodeCompleteOptions Options;
    Options.IncludeMacros = true;
    return Options;
  }

  const llvm::StringRef Prefix;
  clang::CodeCompletionTUInfo Unit{
      std::make_shared<clang::GlobalCodeCompletionAllocator>()};
};
} // namespace

std::vector<std::string> completeName(clang::Interpreter &Clang,
                                      llvm::StringRef Code,
                                      llvm::StringRef Prefix) {
  // Only a file can have a completion point, and an input isn't one.
  clang::CompilerInstance &Instance = *Clang.getCompilerInstance();
  clang::FileEntryRef File =
      Instance.getFileManager().getVirtualFileRef("/<typed>", Code.size(), 0);
  Instance.getSourceManager().overrideFileContents(
      File, llvm::MemoryBuffer::getMemBufferCopy(Code));
  Instance.getPreprocessor().SetCodeCompletionPoint(
      File, Code.count('\n') + 1, Code.size() - Code.rfind('\n'));

  NameCollector Collector(Prefix);
  Instance.getSema().CodeCompletion().CodeCompleter = &Collector;
  llvm::consumeError(Clang.Parse("#include \"/<typed>\"").takeError());
  return {Collector.Names.begin(), Collector.Names.end()};
}

} // namespace outboard
