# Only the headers: both libraries are opened on first use, never linked.
find_path(OUTBOARD_OPENSSL_INCLUDE_DIR openssl/ssl.h REQUIRED)
find_path(OUTBOARD_ZSTD_INCLUDE_DIR zstd.h REQUIRED)

outboard_add_module(Relay
  SOURCES
    Key.cpp
    Link.cpp
    Messages.cpp
    Multiplexer.cpp
    PolledFile.cpp
    ProgramStreams.cpp
    Relay.cpp
    RelayClient.cpp
    Server.cpp
    TLS.cpp
    Zstd.cpp
  USES Process Transport)
target_include_directories(OutboardRelayObjects SYSTEM PRIVATE
  "${OUTBOARD_OPENSSL_INCLUDE_DIR}" "${OUTBOARD_ZSTD_INCLUDE_DIR}")
