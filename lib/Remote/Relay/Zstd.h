//===- Zstd.h - Compressing blocks ------------------------------*- C++ -*-===//

#ifndef OUTBOARD_REMOTE_RELAY_ZSTD_H
#define OUTBOARD_REMOTE_RELAY_ZSTD_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <memory>

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace outboard {

/// Each block stands alone, so that what it expands to can be bounded, and so
/// that the size of one stream's block says nothing of another's contents.
/// Results are valid until the next call.
class Zstd {
public:
  /// Fails if libzstd can't be loaded.
  static llvm::Expected<std::unique_ptr<Zstd>> create();
  Zstd(const Zstd &) = delete;
  ~Zstd();

  /// Gives nothing if the result would be larger than \p Limit.
  std::optional<llvm::StringRef> compress(llvm::StringRef Block, size_t Limit);
  /// Fails, having used no more memory, if the result would be larger than
  /// \p Limit.
  llvm::Expected<llvm::StringRef> expand(llvm::StringRef Block, size_t Limit);

private:
  Zstd() = default;

  ZSTD_CCtx_s *Compressor = nullptr;
  ZSTD_DCtx_s *Expander = nullptr;
  std::string Result;
};

} // namespace outboard

#endif // OUTBOARD_REMOTE_RELAY_ZSTD_H
