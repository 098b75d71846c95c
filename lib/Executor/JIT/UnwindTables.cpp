//===- UnwindTables.cpp - The unwind tables of a JIT's objects ------------===//

#include "Executor/JIT/UnwindTables.h"
#include "Support/Error.h"

#include "llvm/ExecutionEngine/Orc/TargetProcess/RegisterEHFrames.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

void UnwindTables::IndexedObject::setIndex(const UnwindIndex *To) const {
  for (ExecutorAddrRange Range : Code)
    setUnwindIndex(Range, To);
}

UnwindTables::~UnwindTables() {
  for (const auto &[Key, Object] : Objects)
    Object.setIndex(nullptr);
}

void UnwindTables::add(ExecutorAddr Key, IndexedObject New) {
  remove(Key);
  std::lock_guard Lock(Mutex);
  const IndexedObject &Kept = Objects[Key] = std::move(New);
  Kept.setIndex(&Kept);
}

/// No reader can be using the index: it would be unwinding the removed code.
bool UnwindTables::remove(ExecutorAddr Key) {
  std::lock_guard Lock(Mutex);
  auto Known = Objects.extract(Key);
  if (Known)
    Known.mapped().setIndex(nullptr);
  return !Known.empty();
}

Error UnwindTables::addIndex(ExecutorAddrRange Code, ExecutorAddr Header) {
  if (Code.End.getValue() > UnwindAddressLimit)
    return makeError("code lies outside the address space");
  add(Code.Start,
      {UnwindIndex::at(*Header.toPtr<const UnwindIndexHeader *>()), {Code}});
  return Error::success();
}

Error UnwindTables::removeIndex(ExecutorAddr CodeStart) {
  remove(CodeStart);
  return Error::success();
}

/// Nothing if the functions are too far from Origin for an index.
std::optional<UnwindTables::IndexedObject>
UnwindTables::buildIndex(ExecutorAddr Origin,
                         std::vector<UnwoundFunction> Functions) {
  sort(Functions, [](const UnwoundFunction &A, const UnwoundFunction &B) {
    return A.Start < B.Start;
  });
  IndexedObject Index = {{Origin.toPtr<const char *>()}};
  for (const UnwoundFunction &Each : Functions) {
    ExecutorAddrRange Code(ExecutorAddr(Each.Start), Each.Size);
    int64_t Function = Code.Start - Origin;
    int64_t Record = ExecutorAddr::fromPtr(Each.FDE) - Origin;
    if (!isInt<32>(Function) || !isInt<32>(Record) || !isUInt<31>(Each.Size))
      return std::nullopt;
    Index.Storage.push_back({int32_t(Function), int32_t(Record)});
    // A gap of a page may hold another object.
    if (Index.Code.empty() ||
        Code.Start >= Index.Code.back().End + UnwindPageBytes)
      Index.Code.push_back(Code);
    Index.Code.back().End = std::max(Index.Code.back().End, Code.End);
  }
  Index.Entries = Index.Storage;
  return Index;
}

Error UnwindTables::addEHFrame(ExecutorAddrRange Section) {
  StringRef Bytes(Section.Start.toPtr<const char *>(), Section.size());
  Expected<std::vector<UnwoundFunction>> Functions =
      readUnwoundFunctions(Bytes);
  if (!Functions)
    return Functions.takeError();
  std::optional<IndexedObject> Index =
      buildIndex(Section.Start, std::move(*Functions));
  if (!Index || !areUnwindIndicesConsulted())
    return registerEHFrameSection(Bytes.data(), Bytes.size());
  add(Section.Start, std::move(*Index));
  return Error::success();
}

Error UnwindTables::removeEHFrame(ExecutorAddrRange Section) {
  if (remove(Section.Start))
    return Error::success();
  return deregisterEHFrameSection(Section.Start.toPtr<const char *>(),
                                  Section.size());
}

} // namespace outboard
