# Only the header: libssl is opened on first use, never linked.
find_path(OUTBOARD_OPENSSL_INCLUDE_DIR openssl/ssl.h REQUIRED)

outboard_add_module(Remote/Server
  SOURCES
    Key.cpp
    Server.cpp
    TLS.cpp
  USES Remote/Relay)
target_include_directories(OutboardRemoteServerObjects SYSTEM PRIVATE
  "${OUTBOARD_OPENSSL_INCLUDE_DIR}")
