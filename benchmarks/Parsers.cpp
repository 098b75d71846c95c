//===- Parsers.cpp - Outboard's ELF readers beside LLVM's -----------------===//

#include "Harness.h"
#include "Link/Input/Archive.h"
#include "Link/Input/ObjectFile.h"
#include "Link/Input/SharedLibrary.h"

#include "llvm/Object/Archive.h"
#include "llvm/Object/ELFObjectFile.h"

using namespace llvm;
using namespace outboard::bench;
using benchmark::DoNotOptimize;
using benchmark::State;

static MemoryBufferRef libstdcxx(StringRef Extension) {
  static outboard::FileStore Files;
  return Must(Files.open((OUTBOARD_LIBSTDCXX + Extension).str()));
}

static void ownIndex(State &S) {
  outboard::FileStore Files;
  MemoryBufferRef File = libstdcxx(".a");
  measure(S, [&] {
    DoNotOptimize(
        Must(Must(outboard::Archive::parse(File, Files)).readIndex()));
  });
}
BENCHMARK(ownIndex)->Name("index/ours")->UseRealTime();

static void llvmIndex(State &S) {
  MemoryBufferRef File = libstdcxx(".a");
  measure(S, [&] {
    std::vector<std::pair<StringRef, uint64_t>> Index;
    std::unique_ptr<object::Archive> Parsed =
        Must(object::Archive::create(File));
    for (const object::Archive::Symbol &Entry : Parsed->symbols())
      Index.emplace_back(Entry.getName(),
                         Must(Entry.getMember()).getChildOffset());
    DoNotOptimize(Index);
  });
}
BENCHMARK(llvmIndex)->Name("index/llvm")->UseRealTime();

static std::vector<MemoryBufferRef> members() {
  static outboard::FileStore Files;
  auto Parsed = Must(outboard::Archive::parse(libstdcxx(".a"), Files));
  std::vector<MemoryBufferRef> All;
  for (outboard::Archive::MemberId Member : Must(Parsed.members()))
    All.push_back(Must(Parsed.open(Member)));
  return All;
}

static void ownSymbols(State &S) {
  measure(S, [Members = members()] {
    for (MemoryBufferRef Member : Members) {
      auto Object = Must(outboard::ObjectFile::parse(Member));
      for (uint32_t I = 1; I < Object->symbols().size(); ++I)
        DoNotOptimize(std::pair(Object->symbolName(I), Object->sectionOf(I)));
    }
  });
}
BENCHMARK(ownSymbols)->Name("members/ours")->UseRealTime();

static void llvmSymbols(State &S) {
  measure(S, [Members = members()] {
    for (MemoryBufferRef Member : Members) {
      auto Object = Must(object::ELF64LEObjectFile::create(Member));
      for (object::ELFSymbolRef Symbol : Object.symbols())
        DoNotOptimize(
            std::pair(Must(Symbol.getName()), Must(Symbol.getSection())));
    }
  });
}
BENCHMARK(llvmSymbols)->Name("members/llvm")->UseRealTime();

/// What a small C++ program asks for, though the library has only half of them.
static constexpr StringRef Imports[] = {
    "_ZSt4cout", "_Znwm",  "__cxa_throw",    "__gxx_personality_v0",
    "memcpy",    "strlen", "_Unwind_Resume", "__stack_chk_fail"};

static void ownLookup(State &S) {
  MemoryBufferRef File = libstdcxx(".so");
  measure(S, [&] {
    auto Library = Must(outboard::SharedLibrary::parse(File));
    for (StringRef Name : Imports)
      DoNotOptimize(Library->find(Name));
  });
}
BENCHMARK(ownLookup)->Name("imports/ours")->UseRealTime();

/// LLVM has no lookup by a library's hash table. This is the quickest scan.
static void llvmLookup(State &S) {
  MemoryBufferRef File = libstdcxx(".so");
  measure(S, [&] {
    auto Library = Must(object::ELF64LEFile::create(File.getBuffer()));
    for (const auto &Section : Must(Library.sections())) {
      if (Section.sh_type != ELF::SHT_DYNSYM)
        continue;
      StringRef Names = Must(Library.getStringTableForSymtab(Section));
      for (const auto &Symbol : Must(Library.symbols(&Section)))
        DoNotOptimize(is_contained(Imports, Must(Symbol.getName(Names))));
    }
  });
}
BENCHMARK(llvmLookup)->Name("imports/llvm")->UseRealTime();
