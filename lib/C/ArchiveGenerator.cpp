//===- ArchiveGenerator.cpp - An archive that can be removed --------------===//

#include "C/ArchiveGenerator.h"
#include "Orc/Internals.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard::capi {

Expected<std::unique_ptr<ArchiveGenerator>>
ArchiveGenerator::create(MemoryBufferRef File, AddMember Add) {
  auto New = std::make_unique<ArchiveGenerator>();
  New->Add = std::move(Add);
  MemoryBufferRef Copy = New->Files.keep(
      File.getBuffer().str(), New->Files.save(File.getBufferIdentifier()));
  if (Error Err = Archive::parse(Copy, New->Files).moveInto(New->Source))
    return Err;
  auto Index = New->Source->readIndex();
  if (!Index)
    return Index.takeError();
  for (auto [Symbol, Member] : *Index)
    New->Definers.try_emplace(Symbol, Member);
  return New;
}

Error ArchiveGenerator::tryToGenerate(LookupState &, LookupKind Kind,
                                      JITDylib &, JITDylibLookupFlags,
                                      const SymbolLookupSet &Names) {
  if (Kind != LookupKind::Static)
    return Error::success();
  for (const SymbolStringPtr &Name : make_first_range(Names)) {
    auto Found = Definers.find(*Name);
    if (Found == Definers.end() || Added.contains(Found->second))
      continue;
    Expected<MemoryBufferRef> Member = Source->open(Found->second);
    if (!Member)
      return Member.takeError();
    std::string Title =
        memberName(Source->name(), Found->second,
                   Member->getBufferIdentifier().substr(Source->name().size()));
    if (Error Err = Add({Member->getBuffer(), Title}))
      return Err;
    Added.insert(Found->second);
  }
  return Error::success();
}

} // namespace outboard::capi
