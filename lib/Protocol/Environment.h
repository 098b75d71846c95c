//===- Environment.h - What an executor is handed at its start --*- C++ -*-===//

#ifndef OUTBOARD_PROTOCOL_ENVIRONMENT_H
#define OUTBOARD_PROTOCOL_ENVIRONMENT_H

#include <cstdint>

/// The names of environment variables. docs/protocol.md says what each holds.
namespace outboard::handoff {

inline constexpr char KeeperFD[] = "OUTBOARD_KEEPER_FD";
inline constexpr char RingFD[] = "OUTBOARD_RING_FD";
inline constexpr char SavedTunables[] = "OUTBOARD_SAVED_TUNABLES";
inline constexpr char Sandbox[] = "OUTBOARD_SANDBOX";
inline constexpr char Libraries[] = "OUTBOARD_LIBRARIES";

/// What a program needs from the start of its process.
inline constexpr char ThreadAlignment[] = "OUTBOARD_THREAD_ALIGNMENT";
inline constexpr char ExecutableStack[] = "OUTBOARD_EXECUTABLE_STACK";
inline constexpr char OwnAllocator[] = "OUTBOARD_OWN_ALLOCATOR";
inline constexpr char Preload[] = "OUTBOARD_PRELOAD";

/// How every executor's thread pointers are aligned, without being asked.
inline constexpr uint64_t BuiltInThreadAlignment = 256;

} // namespace outboard::handoff

#endif // OUTBOARD_PROTOCOL_ENVIRONMENT_H
