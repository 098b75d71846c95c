//===- Ring.h - The layout of the shared-memory transport -------*- C++ -*-===//
///
/// \file
/// A round trip through shared memory costs what its cache misses cost, so the
/// layout aims at one miss in each direction.
///
/// The usual ring has a head index and a data area. Its reader misses on the
/// index, and only then learns which data to miss on. Here the reader instead
/// watches the next *cell*, which holds a stamp and the bytes in one line: the
/// miss that shows the stamp has already brought the message. A write too large
/// for a cell puts its bytes in a second ring, the *bulk* area, and the cell
/// says only how many. Stamps have fixed places and count upwards, so old bytes
/// never pass for new and the reader never writes to a cell.
///
/// The reader publishes how far it has got on a line of its own, which the
/// writer reads only when it seems to have run out of room.
///
/// The bytes are plain memory, and three orderings keep them free of races on
/// any processor. Every atomic access is sequentially consistent unless it says
/// otherwise, and so acquires or releases.
///
///  - Bytes are written before they are read: the writer releases the stamp
///    after them, and the reader acquires it.
///  - They are read before they are overwritten: the reader releases Consumed
///    after copying them out, and the writer acquires it before reusing room.
///  - The last cell precedes the end: the writer releases WriterGone after it,
///    and a reader that has acquired that looks for a cell once more.
///
/// No wake-up is lost either; see wake() in RingTransport.cpp.
///
/// The executor runs code that may scribble on any of this. Each side therefore
/// keeps its true position in private memory, reads a shared word once, and
/// checks it before use.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_TRANSPORT_RING_H
#define OUTBOARD_TRANSPORT_RING_H

#include "System/Futex.h"

#include <cstddef>

namespace outboard::ring {

inline constexpr uint32_t CellCount = 1024;
inline constexpr uint32_t BulkBytes = 512 * 1024;
/// The most that one cell announces. The reader can start on the first part of
/// a long write while the writer copies the next.
inline constexpr uint32_t MaxRunBytes = 32 * 1024;
/// CPUs fetch cache lines in pairs.
inline constexpr size_t LinePair = 128;

/// An unlikely value, so that stray writes cause a needless wake-up and never a
/// lost one.
inline constexpr uint32_t Awake = 0x6b617761;
inline constexpr uint32_t Asleep = 1;

struct alignas(LinePair) Cell {
  /// The low half is the cell's number in the stream, counted from 1. The high
  /// half is its size: in Bytes if it fits there, and otherwise in the bulk
  /// area.
  std::atomic<uint64_t> Stamp;
  char Bytes[LinePair - sizeof(Stamp)];
};

/// One direction.
struct Lane {
  /// The futexes. Unless one holds Awake, that side may be asleep.
  alignas(LinePair) FutexWord ReaderSleeps;
  FutexWord WriterSleeps;
  /// Nonzero once the writer has written its last cell.
  std::atomic<uint32_t> WriterGone;

  /// The low half counts the cells read, and the high half the bulk bytes.
  alignas(LinePair) std::atomic<uint64_t> Consumed;

  Cell Cells[CellCount];
  char Bulk[BulkBytes];
};

struct Region {
  Lane ToExecutor, ToController;
};

} // namespace outboard::ring

#endif // OUTBOARD_TRANSPORT_RING_H
