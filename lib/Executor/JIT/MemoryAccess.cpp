//===- MemoryAccess.cpp - Reading and writing for the controller ----------===//
///
/// \file
/// LLVM has these wrappers too, but keeps them private to its own server.
///
//===----------------------------------------------------------------------===//

#include "Executor/Server/ExecutorSession.h"
#include "Protocol/Services.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

template <typename T>
static void writeValues(const std::vector<std::pair<ExecutorAddr, T>> &Writes) {
  for (const auto &[Address, Value] : Writes)
    std::memcpy(Address.template toPtr<void *>(), &Value, sizeof(T));
}

static void writeBuffers(const std::vector<tpctypes::BufferWrite> &Writes) {
  for (const tpctypes::BufferWrite &Write : Writes)
    copy(Write.Buffer, Write.Addr.toPtr<char *>());
}

template <typename T>
static std::vector<T> readValues(const std::vector<ExecutorAddr> &Addresses) {
  std::vector<T> Values(Addresses.size());
  for (auto [Address, Value] : zip_equal(Addresses, Values))
    std::memcpy(&Value, Address.template toPtr<void *>(), sizeof(T));
  return Values;
}

// These two give views, which SPS copies whole and not a byte at a time.

static std::vector<StringRef>
readBuffers(const std::vector<ExecutorAddrRange> &Ranges) {
  std::vector<StringRef> Views;
  Views.reserve(Ranges.size());
  for (ExecutorAddrRange Range : Ranges)
    Views.emplace_back(Range.Start.toPtr<const char *>(), Range.size());
  return Views;
}

static std::vector<StringRef>
readStrings(const std::vector<ExecutorAddr> &Addresses) {
  std::vector<StringRef> Views;
  Views.reserve(Addresses.size());
  for (ExecutorAddr Address : Addresses)
    Views.emplace_back(Address.toPtr<const char *>());
  return Views;
}

template <typename T>
static void publishValues(ExecutorSession &S, StringRef WriteName,
                          StringRef ReadName) {
  S.publish<service::WriteSignature<T>, writeValues<T>>(WriteName);
  S.publish<service::ReadSignature<T>, readValues<T>>(ReadName);
}

void publishMemoryAccess(ExecutorSession &S) {
  using namespace rt;
  publishValues<uint8_t>(S, MemoryWriteUInt8sWrapperName,
                         MemoryReadUInt8sWrapperName);
  publishValues<uint16_t>(S, MemoryWriteUInt16sWrapperName,
                          MemoryReadUInt16sWrapperName);
  publishValues<uint32_t>(S, MemoryWriteUInt32sWrapperName,
                          MemoryReadUInt32sWrapperName);
  publishValues<uint64_t>(S, MemoryWriteUInt64sWrapperName,
                          MemoryReadUInt64sWrapperName);
  publishValues<uint64_t>(S, MemoryWritePointersWrapperName,
                          MemoryReadPointersWrapperName);
  S.publish<service::WriteSignature<sps::SPSString>, writeBuffers>(
      MemoryWriteBuffersWrapperName);
  S.publish<service::ReadBuffersSignature, readBuffers>(
      MemoryReadBuffersWrapperName);
  S.publish<service::ReadSignature<sps::SPSString>, readStrings>(
      MemoryReadStringsWrapperName);
}

} // namespace outboard
