//===- TLS.h - An authenticated, encrypted wire -----------------*- C++ -*-===//
///
/// \file
/// Whoever connects to a server can run code there, and whoever poses as one
/// gets the program and its input. So each side proves that it has the key,
/// with nothing but TLS 1.3's own means: the key is an external pre-shared key,
/// and the handshake adds an ephemeral Diffie-Hellman exchange, so that a key
/// which leaks later doesn't open a recorded session.
///
/// TLS would let a server ignore the offered key and show a certificate
/// instead. Hence the client trusts no certificate, and both sides check
/// afterwards that the key was used. There are no tickets and no early data,
/// so nothing can be resumed or replayed.
///
/// OpenSSL writes with write(), so a thread that uses this must block SIGPIPE.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_REMOTE_SERVER_TLS_H
#define OUTBOARD_REMOTE_SERVER_TLS_H

#include "Remote/Relay/Messages.h"
#include "Remote/Relay/PolledFile.h"
#include "Remote/Server/Key.h"

struct ssl_ctx_st;
struct ssl_st;

namespace outboard::relay {

/// The peer has another key.
class WrongKey : public llvm::ErrorInfo<WrongKey> {
public:
  static char ID;
  void log(llvm::raw_ostream &OS) const override;
  std::error_code convertToErrorCode() const override;
};

class TLSStream final : public ByteStream {
public:
  TLSStream(const TLSStream &) = delete;
  /// Sends nothing, so a copy made by fork() can be dropped.
  ~TLSStream() override;

  /// Takes the handshake as far as it can go. Gives the events to poll for
  /// before the next call, or none once the peer has proved that it has the
  /// key.
  llvm::Expected<short> handshake();

  llvm::Expected<Transfer> read(llvm::MutableArrayRef<char> Buffer) override;
  llvm::Expected<Transfer> write(llvm::StringRef Bytes) override;
  int readFD() const override { return Socket.get(); }
  int writeFD() const override { return Socket.get(); }

  /// On a server: whether the peer has opened with a well-formed offer of an
  /// Outboard key. That proves nothing, but sets it apart from a stray.
  bool wasOfferedKey() const { return WasOfferedKey; }

private:
  friend class TLSContext;
  TLSStream(Descriptor Socket, const Key &Secret)
      : Socket(std::move(Socket)), Secret(Secret.Bytes) {}
  llvm::Expected<Transfer> explain(int Result);
  llvm::Error addBuffer();

  Descriptor Socket;
  const decltype(Key::Bytes) Secret;
  ssl_st *Session = nullptr;
  bool WasOfferedKey = false;
  /// How much of what write() was last given is encrypted, and not yet sent.
  size_t Unflushed = 0;
};

class TLSContext {
public:
  /// Loads libssl, the first time. The controller is the client.
  static llvm::Expected<std::unique_ptr<TLSContext>> create(Side Own,
                                                            Key Secret);
  TLSContext(const TLSContext &) = delete;
  ~TLSContext();

  /// The wire may outlive the context. Its handshake is still to be done.
  llvm::Expected<std::unique_ptr<TLSStream>> wrap(Descriptor Socket) const;

private:
  struct Callbacks;
  TLSContext(Side Own, Key Secret) : Own(Own), Secret(std::move(Secret)) {}

  const Side Own;
  const Key Secret;
  ssl_ctx_st *Context = nullptr;
};

} // namespace outboard::relay

#endif // OUTBOARD_REMOTE_SERVER_TLS_H
