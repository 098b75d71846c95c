//===- PolledFile.h - Reads and writes that never wait ----------*- C++ -*-===//
///
/// \file
/// One thread serves a whole connection, so it must never block on a file. But
/// O_NONBLOCK belongs to the open file, which a standard stream shares with the
/// shell and the rest of the pipeline, and would break them. A borrowed pipe or
/// terminal is therefore opened afresh through /proc, and a socket has a flag
/// for each call. Where neither works, poll() comes before each small write.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_REMOTE_RELAY_POLLEDFILE_H
#define OUTBOARD_REMOTE_RELAY_POLLEDFILE_H

#include "System/Descriptor.h"
#include "outboard/Transport.h"

namespace outboard::relay {

class PolledFile {
public:
  enum Direction { Reading, Writing };

  PolledFile() = default;
  /// For an open file that nobody else uses.
  explicit PolledFile(Descriptor Own);
  /// Leaves \p FD as it is, and doesn't need it to stay open. Gives no file if
  /// it isn't open.
  static llvm::Expected<PolledFile> borrow(int FD, Direction Use);

  explicit operator bool() const { return bool(File); }
  /// What to poll; negative if there is no file.
  int fd() const { return File.get(); }
  void close() { *this = PolledFile(); }

  /// Neither waits: they move no bytes where they would.
  llvm::Expected<Transfer> read(llvm::MutableArrayRef<char> Buffer);
  llvm::Expected<Transfer> write(llvm::StringRef Bytes);

private:
  enum class Method { Direct, Socket, PollFirst };

  int fdForIO() const { return Reopened ? Reopened.get() : File.get(); }
  bool isReady(short Events) const;

  /// Polling stays with this one: a FIFO opened after its last writer has left
  /// would never report the end.
  Descriptor File;
  Descriptor Reopened;
  Method How = Method::Direct;
};

/// The bytes between a controller and its relay. Nothing here waits.
class ByteStream {
public:
  virtual ~ByteStream() = default;
  /// Until it has given nothing, it may hold bytes that poll() doesn't show.
  virtual llvm::Expected<Transfer> read(llvm::MutableArrayRef<char> Buffer) = 0;
  /// What wasn't taken must be offered again, and first.
  virtual llvm::Expected<Transfer> write(llvm::StringRef Bytes) = 0;
  virtual int readFD() const = 0;
  virtual int writeFD() const = 0;
};

/// A wire over a command's standard streams, as either end sees them.
class PlainStream final : public ByteStream {
public:
  PlainStream(PolledFile In, PolledFile Out)
      : In(std::move(In)), Out(std::move(Out)) {}

  llvm::Expected<Transfer> read(llvm::MutableArrayRef<char> Buffer) override {
    return In.read(Buffer);
  }
  llvm::Expected<Transfer> write(llvm::StringRef Bytes) override {
    return Out.write(Bytes);
  }
  int readFD() const override { return In.fd(); }
  int writeFD() const override { return Out.fd(); }

private:
  PolledFile In, Out;
};

} // namespace outboard::relay

#endif // OUTBOARD_REMOTE_RELAY_POLLEDFILE_H
