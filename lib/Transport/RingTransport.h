//===- RingTransport.h - Bytes through shared memory ------------*- C++ -*-===//

#ifndef OUTBOARD_TRANSPORT_RINGTRANSPORT_H
#define OUTBOARD_TRANSPORT_RINGTRANSPORT_H

#include "System/Descriptor.h"
#include "System/Mapping.h"
#include "Transport/Ring.h"
#include "outboard/Transport.h"

namespace outboard {

/// See Ring.h for the layout. Memory can't show that a peer has died, so
/// whoever supervises the peer must call shutdown().
class RingTransport final : public Transport {
public:
  enum EndKind { Controller, Executor };

  /// Makes the memory for a pair of ends. It is sealed against resizing, or one
  /// end could make the other fault.
  static llvm::Expected<Descriptor> createMemory();
  /// Maps \p Memory, whose descriptor is not needed afterwards.
  static llvm::Expected<std::unique_ptr<RingTransport>>
  create(const Descriptor &Memory, EndKind End);

  /// Uses \p Shared, which \p Owner keeps mapped if it is given.
  RingTransport(ring::Region &Shared, EndKind End, Mapping Owner = {});
  ~RingTransport() override { shutdown(); }

  llvm::Expected<Transfer> read(llvm::MutableArrayRef<char> Buffer,
                                Deadline Until) override;
  llvm::Expected<Transfer> write(llvm::ArrayRef<char> Bytes,
                                 Deadline Until) override;
  void shutdown() override;

  /// For a forked child: destroying this then leaves the parent's alone.
  void disown() {
    IsShutDown = true;
    Sleepers = 0;
  }

private:
  /// Counts of cells and of bulk bytes. Both wrap.
  struct Position {
    uint32_t Cells = 0, Bulk = 0;
  };

  uint64_t nextStamp() const;
  bool hasNextCell() const;
  size_t drainCell(llvm::MutableArrayRef<char> Buffer);
  size_t roomFor(size_t Wanted) const;
  bool refreshConsumed();
  bool isOver() const;
  template <typename Predicate>
  bool await(FutexWord &Sleeps, Deadline Until, Predicate IsReady);

  Mapping Owner;
  ring::Lane &In, &Out;
  std::atomic<bool> IsShutDown{false};
  /// Threads of this process that are in a futex wait on the shared memory.
  std::atomic<unsigned> Sleepers{0};
  Spinner Spin;

  // The reader's.
  alignas(64) Position Read;
  uint32_t CellSize = 0, CellOffset = 0;

  // The writer's.
  alignas(64) Position Written;
  Position Consumed;
};

/// The shared memory holds what no correct peer would have put there.
class RingCorrupted : public llvm::ErrorInfo<RingCorrupted> {
public:
  static char ID;
  explicit RingCorrupted(const char *Which) : Which(Which) {}
  void log(llvm::raw_ostream &OS) const override;
  std::error_code convertToErrorCode() const override;

private:
  const char *Which;
};

} // namespace outboard

#endif // OUTBOARD_TRANSPORT_RINGTRANSPORT_H
