# Only the header: libzstd is opened on first use, never linked.
find_path(OUTBOARD_ZSTD_INCLUDE_DIR zstd.h REQUIRED)

outboard_add_module(Remote/Relay
  SOURCES
    Messages.cpp
    Multiplexer.cpp
    PolledFile.cpp
    ProgramStreams.cpp
    Relay.cpp
    RelayClient.cpp
    StreamPump.cpp
    Zstd.cpp
  USES Process Transport)
target_include_directories(OutboardRemoteRelayObjects SYSTEM PRIVATE
  "${OUTBOARD_ZSTD_INCLUDE_DIR}")
