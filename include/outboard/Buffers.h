//===- Buffers.h - Memory that lasts from call to call ----------*- C++ -*-===//
///
/// \file
/// Everything here may be used from any number of threads at once, and from
/// handlers. A buffer may outlive its RemoteExecutor, and keeps its address
/// across a restore.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_BUFFERS_H
#define OUTBOARD_BUFFERS_H

#include "outboard/Arguments.h"
#include "outboard/RemoteExecutor.h"

namespace outboard {

namespace detail {
class BufferMapping;

/// A contiguous range of anything but `char`.
template <typename T>
concept WideRange =
    Contiguous<T> &&
    !std::is_convertible_v<decltype(std::data(std::declval<T &>())),
                           const char *>;
} // namespace detail

/// Memory in the executor, on any route. Its contents roll back with a restore.
class RemoteBuffer {
public:
  RemoteBuffer(RemoteBuffer &&) noexcept;
  RemoteBuffer &operator=(RemoteBuffer &&) noexcept;
  /// Frees it, without waiting for the executor.
  ~RemoteBuffer();

  llvm::orc::ExecutorAddr address() const;
  size_t size() const;

  /// \name Copying
  /// Offsets are in bytes. A range that isn't wholly inside the buffer is an
  /// error, and nothing is copied.
  /// @{
  llvm::Error write(uint64_t Offset, llvm::ArrayRef<char> Bytes) const;
  llvm::Error read(uint64_t Offset, llvm::MutableArrayRef<char> Bytes) const;
  llvm::Expected<std::vector<char>> read(uint64_t Offset, size_t Size) const;

  /// ArrayRef would narrow it to one byte. Give `ArrayRef(Number)`.
  template <typename T>
    requires(std::is_arithmetic_v<T> && sizeof(T) > 1)
  llvm::Error write(uint64_t Offset, T Number) const = delete;

  template <detail::WideRange T>
  llvm::Error write(uint64_t Offset, const T &Values) const {
    return write(Offset, in(Values).bytes());
  }
  template <detail::WideRange T>
  llvm::Error read(uint64_t Offset, T &&Values) const {
    llvm::ArrayRef<char> Bytes = out(Values).bytes();
    return read(Offset, {const_cast<char *>(Bytes.data()), Bytes.size()});
  }
  /// @}

private:
  friend llvm::Expected<RemoteBuffer> allocate(RemoteExecutor &, size_t);
  explicit RemoteBuffer(std::unique_ptr<detail::BufferMapping> There);

  std::unique_ptr<detail::BufferMapping> There;
};

/// \p Size zero bytes, aligned to a page. Needs Outboard's own executor.
llvm::Expected<RemoteBuffer> allocate(RemoteExecutor &Remote, size_t Size);

/// What an executor may do with a SharedBuffer. A write to a read-only one
/// crashes that executor.
enum class Access { ReadWrite, ReadOnly };

/// Memory that this process and a local executor both have mapped. A call
/// orders the accesses on its two sides; nothing else does. The buffer may
/// outlive the session, and then still holds what the executor left in it.
///
/// Needs Outboard's own executor, launched on this machine.
class SharedBuffer {
public:
  /// \p Size zero bytes, aligned to a page.
  static llvm::Expected<SharedBuffer> create(RemoteExecutor &Remote,
                                             size_t Size);

  /// The whole of a file, whose pages all its users share. \p Allowed holds for
  /// this process too. As with any mapping, reading past the end of a file that
  /// has since been cut short raises SIGBUS.
  static llvm::Expected<SharedBuffer>
  mapFile(RemoteExecutor &Remote, llvm::StringRef Path,
          Access Allowed = Access::ReadOnly);

  /// The same memory, as \p Other sees it. It lasts as long as any view does.
  llvm::Expected<SharedBuffer> attach(RemoteExecutor &Other,
                                      Access Allowed = Access::ReadWrite) const;

  SharedBuffer(SharedBuffer &&) noexcept;
  SharedBuffer &operator=(SharedBuffer &&) noexcept;
  /// Unmaps it from its executor, without waiting for that.
  ~SharedBuffer();

  /// The memory, in this process.
  template <typename T = char> llvm::MutableArrayRef<T> contents() const {
    return {static_cast<T *>(data()), size() / sizeof(T)};
  }
  void *data() const;
  size_t size() const;
  /// Where it is in the executor.
  llvm::orc::ExecutorAddr address() const;

private:
  struct Memory;
  SharedBuffer(std::shared_ptr<const Memory> Here,
               std::unique_ptr<detail::BufferMapping> There);
  static llvm::Expected<SharedBuffer> view(std::shared_ptr<const Memory> Here,
                                           RemoteExecutor &Remote,
                                           Access Allowed);

  std::shared_ptr<const Memory> Here;
  std::unique_ptr<detail::BufferMapping> There;
};

} // namespace outboard

#endif // OUTBOARD_BUFFERS_H
