//===- TLS.cpp - An authenticated, encrypted wire -------------------------===//

#include "Remote/Server/TLS.h"
#include "Support/Error.h"
#include "System/LazyLibrary.h"

#include "llvm/ADT/StringExtras.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

using namespace llvm;

namespace outboard::relay {

/// Goes with the key in the clear, and says nothing about it.
static constexpr StringLiteral Identity = "outboard";
static constexpr char CipherName[] = "TLS_AES_128_GCM_SHA256";
static constexpr unsigned char CipherNumber[] = {0x13, 0x01};
/// The slot that OpenSSL keeps for an application's pointer.
static constexpr int WireSlot = 0;
/// A record holds only 16 KiB, and a system call for each would cost more than
/// the cipher. The buffer has room for a batch and its records' overhead.
static constexpr size_t BatchBytes = 256 << 10, BufferBytes = 288 << 10;

// NOLINTBEGIN(readability-identifier-naming)
namespace {
struct LibSSL : LazyLibrary {
  LibSSL() : LazyLibrary("libssl.so." OPENSSL_MSTR(OPENSSL_SHLIB_VERSION)) {}
  OUTBOARD_LATE_FUNCTION(BIO_ctrl);
  OUTBOARD_LATE_FUNCTION(BIO_f_buffer);
  OUTBOARD_LATE_FUNCTION(BIO_free);
  OUTBOARD_LATE_FUNCTION(BIO_new);
  OUTBOARD_LATE_FUNCTION(BIO_push);
  OUTBOARD_LATE_FUNCTION(BIO_test_flags);
  OUTBOARD_LATE_FUNCTION(BIO_up_ref);
  OUTBOARD_LATE_FUNCTION(ERR_clear_error);
  OUTBOARD_LATE_FUNCTION(ERR_peek_error);
  OUTBOARD_LATE_FUNCTION(ERR_reason_error_string);
  OUTBOARD_LATE_FUNCTION(OPENSSL_init_ssl);
  OUTBOARD_LATE_FUNCTION(SSL_CIPHER_find);
  OUTBOARD_LATE_FUNCTION(SSL_CTX_clear_options);
  OUTBOARD_LATE_FUNCTION(SSL_CTX_ctrl);
  OUTBOARD_LATE_FUNCTION(SSL_CTX_free);
  OUTBOARD_LATE_FUNCTION(SSL_CTX_new);
  OUTBOARD_LATE_FUNCTION(SSL_CTX_set_ciphersuites);
  OUTBOARD_LATE_FUNCTION(SSL_CTX_set_num_tickets);
  OUTBOARD_LATE_FUNCTION(SSL_CTX_set_options);
  OUTBOARD_LATE_FUNCTION(SSL_CTX_set_psk_find_session_callback);
  OUTBOARD_LATE_FUNCTION(SSL_CTX_set_psk_use_session_callback);
  OUTBOARD_LATE_FUNCTION(SSL_CTX_set_verify);
  OUTBOARD_LATE_FUNCTION(SSL_SESSION_free);
  OUTBOARD_LATE_FUNCTION(SSL_SESSION_new);
  OUTBOARD_LATE_FUNCTION(SSL_SESSION_set1_master_key);
  OUTBOARD_LATE_FUNCTION(SSL_SESSION_set_cipher);
  OUTBOARD_LATE_FUNCTION(SSL_SESSION_set_protocol_version);
  OUTBOARD_LATE_FUNCTION(SSL_do_handshake);
  OUTBOARD_LATE_FUNCTION(SSL_free);
  OUTBOARD_LATE_FUNCTION(SSL_get_error);
  OUTBOARD_LATE_FUNCTION(SSL_get_ex_data);
  OUTBOARD_LATE_FUNCTION(SSL_get_wbio);
  OUTBOARD_LATE_FUNCTION(SSL_new);
  OUTBOARD_LATE_FUNCTION(SSL_read_ex);
  OUTBOARD_LATE_FUNCTION(SSL_session_reused);
  OUTBOARD_LATE_FUNCTION(SSL_set_accept_state);
  OUTBOARD_LATE_FUNCTION(SSL_set_bio);
  OUTBOARD_LATE_FUNCTION(SSL_set_connect_state);
  OUTBOARD_LATE_FUNCTION(SSL_set_ex_data);
  OUTBOARD_LATE_FUNCTION(SSL_set_fd);
  OUTBOARD_LATE_FUNCTION(SSL_write_ex);
  OUTBOARD_LATE_FUNCTION(TLS_method);
};
} // namespace
// NOLINTEND(readability-identifier-naming)

static const LibSSL &lib() {
  // Never destroyed: a session's thread may still run as the host exits.
  static const LibSSL *const Table = new LibSSL;
  return *Table;
}

static Error libraryError(const Twine &What) {
  const char *Reason = lib().ERR_reason_error_string(lib().ERR_peek_error());
  return makeError(What + ": " + (Reason ? Reason : "unknown error"));
}

char WrongKey::ID;
void WrongKey::log(raw_ostream &OS) const { OS << "wrong key"; }
std::error_code WrongKey::convertToErrorCode() const {
  return make_error_code(std::errc::permission_denied);
}

//===----------------------------------------------------------------------===//
// TLSContext
//===----------------------------------------------------------------------===//

/// OpenSSL takes a pre-shared key in the form of a session to resume.
struct TLSContext::Callbacks {
  static TLSStream &wireOf(SSL *Session) {
    return *static_cast<TLSStream *>(lib().SSL_get_ex_data(Session, WireSlot));
  }

  static SSL_SESSION *keyAsSession(SSL *Session) {
    const auto &Secret = wireOf(Session).Secret;
    const SSL_CIPHER *Cipher = lib().SSL_CIPHER_find(Session, CipherNumber);
    SSL_SESSION *Shared = lib().SSL_SESSION_new();
    if (Cipher && Shared &&
        lib().SSL_SESSION_set1_master_key(Shared, Secret.data(),
                                          Secret.size()) &&
        lib().SSL_SESSION_set_cipher(Shared, Cipher) &&
        lib().SSL_SESSION_set_protocol_version(Shared, TLS1_3_VERSION))
      return Shared;
    lib().SSL_SESSION_free(Shared);
    return nullptr;
  }

  static int offerKey(SSL *Session, const EVP_MD *, const unsigned char **Name,
                      size_t *NameSize, SSL_SESSION **Shared) {
    *Name = Identity.bytes_begin();
    *NameSize = Identity.size();
    *Shared = keyAsSession(Session);
    return *Shared != nullptr;
  }

  static int findKey(SSL *Session, const unsigned char *Name, size_t NameSize,
                     SSL_SESSION **Shared) {
    if (toStringRef(ArrayRef(Name, NameSize)) != Identity)
      return false;
    wireOf(Session).WasOfferedKey = true;
    *Shared = keyAsSession(Session);
    return *Shared != nullptr;
  }
};

Expected<std::unique_ptr<TLSContext>> TLSContext::create(Side Own, Key Secret) {
  const LibSSL &L = lib();
  if (!L.problem().empty())
    return makeError("cannot load OpenSSL: " + L.problem());
  // Its exit handler would free what a session's thread is still using.
  L.OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, nullptr);

  std::unique_ptr<TLSContext> Result(new TLSContext(Own, std::move(Secret)));
  SSL_CTX *Context = Result->Context = L.SSL_CTX_new(L.TLS_method());
  if (!Context ||
      !L.SSL_CTX_ctrl(Context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_3_VERSION,
                      nullptr) ||
      !L.SSL_CTX_set_ciphersuites(Context, CipherName) ||
      !L.SSL_CTX_set_num_tickets(Context, 0))
    return libraryError("cannot set up TLS");
  // The system's configuration may have allowed it.
  L.SSL_CTX_clear_options(Context, SSL_OP_ALLOW_NO_DHE_KEX);
  // The relay protocol marks its own end, so truncation shows without TLS's.
  L.SSL_CTX_set_options(Context, SSL_OP_IGNORE_UNEXPECTED_EOF);
  L.SSL_CTX_ctrl(Context, SSL_CTRL_SET_SESS_CACHE_MODE, SSL_SESS_CACHE_OFF,
                 nullptr);
  L.SSL_CTX_ctrl(Context, SSL_CTRL_MODE,
                 SSL_MODE_ENABLE_PARTIAL_WRITE |
                     SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER,
                 nullptr);
  if (Own == Side::Relay) {
    L.SSL_CTX_set_psk_find_session_callback(Context, Callbacks::findKey);
  } else {
    L.SSL_CTX_set_psk_use_session_callback(Context, Callbacks::offerKey);
    L.SSL_CTX_set_verify(Context, SSL_VERIFY_PEER, nullptr);
  }
  return Result;
}

TLSContext::~TLSContext() { lib().SSL_CTX_free(Context); }

Expected<std::unique_ptr<TLSStream>> TLSContext::wrap(Descriptor Socket) const {
  Socket.setNonBlocking();
  std::unique_ptr<TLSStream> Result(new TLSStream(std::move(Socket), Secret));
  lib().ERR_clear_error();
  SSL *Session = Result->Session = lib().SSL_new(Context);
  if (!Session || !lib().SSL_set_fd(Session, Result->Socket.get()) ||
      !lib().SSL_set_ex_data(Session, WireSlot, Result.get()))
    return libraryError("cannot set up TLS");
  if (Own == Side::Relay)
    lib().SSL_set_accept_state(Session);
  else
    lib().SSL_set_connect_state(Session);
  return Result;
}

//===----------------------------------------------------------------------===//
// TLSStream
//===----------------------------------------------------------------------===//

TLSStream::~TLSStream() { lib().SSL_free(Session); }

/// OpenSSL tells its errors from the system's by what each has left behind.
static void clearErrors() {
  lib().ERR_clear_error();
  errno = 0;
}

static Expected<Transfer> explainErrno(int Errno) {
  if (is_contained({0, EPIPE, ECONNRESET}, Errno))
    return Transfer::closed();
  return errorCodeToError({Errno, std::generic_category()});
}

Expected<Transfer> TLSStream::explain(int Result) {
  int Errno = errno;
  switch (lib().SSL_get_error(Session, Result)) {
  case SSL_ERROR_WANT_READ:
  case SSL_ERROR_WANT_WRITE:
    return Transfer::timedOut();
  case SSL_ERROR_ZERO_RETURN:
    return Transfer::closed();
  case SSL_ERROR_SYSCALL:
    return explainErrno(Errno);
  default:
    return libraryError("TLS failed");
  }
}

/// Only once the peer has shown the key, so that a stranger costs little.
Error TLSStream::addBuffer() {
  const LibSSL &L = lib();
  BIO *Plain = L.SSL_get_wbio(Session), *Buffer = L.BIO_new(L.BIO_f_buffer());
  if (!Buffer ||
      L.BIO_ctrl(Buffer, BIO_C_SET_BUFF_SIZE, BufferBytes, nullptr) != 1 ||
      !L.BIO_up_ref(Plain)) {
    L.BIO_free(Buffer);
    return libraryError("cannot set up TLS");
  }
  L.BIO_push(Buffer, Plain);
  L.SSL_set_bio(Session, Buffer, Buffer);
  return Error::success();
}

Expected<short> TLSStream::handshake() {
  clearErrors();
  int Result = lib().SSL_do_handshake(Session);
  if (Result == 1) {
    if (!lib().SSL_session_reused(Session))
      return makeError("the TLS handshake did not use the key");
    if (Error Err = addBuffer())
      return Err;
    return 0;
  }
  // A server finds the binder wrong, and sends one alert or the other,
  // depending on its version of OpenSSL.
  if (is_contained({SSL_R_BINDER_DOES_NOT_VERIFY,
                    SSL_R_TLSV1_ALERT_DECRYPT_ERROR,
                    SSL_R_SSLV3_ALERT_ILLEGAL_PARAMETER},
                   ERR_GET_REASON(lib().ERR_peek_error())))
    return make_error<WrongKey>();
  Expected<Transfer> Progress = explain(Result);
  if (!Progress)
    return Progress.takeError();
  if (Progress->Closed)
    return makeError("the connection was closed during the TLS handshake");
  return lib().SSL_get_error(Session, Result) == SSL_ERROR_WANT_WRITE ? POLLOUT
                                                                      : POLLIN;
}

Expected<Transfer> TLSStream::read(MutableArrayRef<char> Buffer) {
  clearErrors();
  size_t Size = 0;
  if (lib().SSL_read_ex(Session, Buffer.data(), Buffer.size(), &Size))
    return Transfer::moved(Size);
  return explain(0);
}

Expected<Transfer> TLSStream::write(StringRef Bytes) {
  clearErrors();
  // They count as written only once the socket has them, so that the caller
  // goes on waiting for room in it.
  if (!Unflushed) {
    for (StringRef Rest = Bytes.take_front(BatchBytes); !Rest.empty();) {
      size_t Size = 0;
      if (!lib().SSL_write_ex(Session, Rest.data(), Rest.size(), &Size))
        return explain(0);
      Unflushed += Size;
      Rest = Rest.drop_front(Size);
    }
  }
  BIO *Buffer = lib().SSL_get_wbio(Session);
  if (lib().BIO_ctrl(Buffer, BIO_CTRL_FLUSH, 0, nullptr) == 1)
    return Transfer::moved(std::exchange(Unflushed, 0));
  return lib().BIO_test_flags(Buffer, BIO_FLAGS_SHOULD_RETRY)
             ? Transfer::timedOut()
             : explainErrno(errno);
}

} // namespace outboard::relay
