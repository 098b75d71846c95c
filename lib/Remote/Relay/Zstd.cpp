//===- Zstd.cpp - Compressing blocks --------------------------------------===//

#include "Remote/Relay/Zstd.h"
#include "Support/Error.h"
#include "System/LazyLibrary.h"

#include <zstd.h>

using namespace llvm;

namespace outboard {

/// The fastest ordinary level, which keeps up with a gigabit link.
static constexpr int Level = 1;

// NOLINTBEGIN(readability-identifier-naming)
namespace {
struct LibZstd : LazyLibrary {
  LibZstd() : LazyLibrary("libzstd.so.1") {}
  OUTBOARD_LATE_FUNCTION(ZSTD_compressCCtx);
  OUTBOARD_LATE_FUNCTION(ZSTD_createCCtx);
  OUTBOARD_LATE_FUNCTION(ZSTD_createDCtx);
  OUTBOARD_LATE_FUNCTION(ZSTD_decompressDCtx);
  OUTBOARD_LATE_FUNCTION(ZSTD_freeCCtx);
  OUTBOARD_LATE_FUNCTION(ZSTD_freeDCtx);
  OUTBOARD_LATE_FUNCTION(ZSTD_getErrorName);
  OUTBOARD_LATE_FUNCTION(ZSTD_isError);
};
} // namespace
// NOLINTEND(readability-identifier-naming)

static const LibZstd &libZstd() {
  // Never destroyed: a session's thread may still run as the host exits.
  static const LibZstd *const Table = new LibZstd;
  return *Table;
}

Expected<std::unique_ptr<Zstd>> Zstd::create() {
  if (!libZstd().problem().empty())
    return makeError("cannot load zstd: " + libZstd().problem());
  std::unique_ptr<Zstd> Codec(new Zstd);
  Codec->Compressor = libZstd().ZSTD_createCCtx();
  Codec->Expander = libZstd().ZSTD_createDCtx();
  if (!Codec->Compressor || !Codec->Expander)
    return systemError("cannot set up zstd", ENOMEM);
  return Codec;
}

Zstd::~Zstd() {
  libZstd().ZSTD_freeCCtx(Compressor);
  libZstd().ZSTD_freeDCtx(Expander);
}

std::optional<StringRef> Zstd::compress(StringRef Block, size_t Limit) {
  Result.resize(std::max(Result.size(), Limit));
  size_t Size = libZstd().ZSTD_compressCCtx(Compressor, Result.data(), Limit,
                                            Block.data(), Block.size(), Level);
  if (libZstd().ZSTD_isError(Size))
    return std::nullopt;
  return StringRef(Result.data(), Size);
}

Expected<StringRef> Zstd::expand(StringRef Block, size_t Limit) {
  Result.resize(std::max(Result.size(), Limit));
  size_t Size = libZstd().ZSTD_decompressDCtx(Expander, Result.data(), Limit,
                                              Block.data(), Block.size());
  if (libZstd().ZSTD_isError(Size))
    return makeError("a compressed block does not expand to " + Twine(Limit) +
                     " bytes or fewer: " + libZstd().ZSTD_getErrorName(Size));
  return StringRef(Result.data(), Size);
}

} // namespace outboard
