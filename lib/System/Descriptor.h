//===- Descriptor.h - Owned file descriptors --------------------*- C++ -*-===//
///
/// \file
/// Every descriptor made here is close-on-exec, so it can't leak into the
/// host's other children, and is above 2, so it can't stand in for a standard
/// stream that the host has closed.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_SYSTEM_DESCRIPTOR_H
#define OUTBOARD_SYSTEM_DESCRIPTOR_H

#include "outboard/Deadline.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Twine.h"
#include "llvm/Support/Error.h"

#include <poll.h>
#include <sys/types.h>
#include <utility>

namespace outboard {

class Descriptor {
public:
  Descriptor() = default;
  explicit Descriptor(int FD) : FD(FD) {}
  Descriptor(Descriptor &&Other) noexcept : FD(Other.release()) {}
  Descriptor &operator=(Descriptor &&Other) noexcept {
    Descriptor Old(std::exchange(FD, Other.release()));
    return *this;
  }
  ~Descriptor();

  /// Owns the result of a system call, or reports its errno as "<What>: ...".
  static llvm::Expected<Descriptor> adopt(int Result, const llvm::Twine &What);
  /// A new descriptor for the same file, numbered \p AtLeast or more.
  static llvm::Expected<Descriptor> duplicate(int FD, int AtLeast = 3);
  /// A file in memory that nobody can resize under another's mapping.
  static llvm::Expected<Descriptor> createSealedMemory(const char *Name,
                                                       size_t Size);

  int get() const { return FD; }
  explicit operator bool() const { return FD >= 0; }
  int release() { return std::exchange(FD, -1); }
  void reset() { *this = Descriptor(); }
  void setNonBlocking() const;
  /// Renumbers it to \p AtLeast or more, if such a number is free.
  void moveUpTo(int AtLeast);

  /// Moves it far from the numbers that open() hands out, so that a program's
  /// own files are numbered as in a native run.
  void moveOutOfTheWay();

  /// Tells the file from one that has taken its number since.
  using Identity = std::pair<dev_t, ino_t>;
  Identity identity() const;

private:
  int FD = -1;
};

struct Pipe {
  Descriptor Read, Write;
  static llvm::Expected<Pipe> create();
  /// For bulk data. It is a pair of sockets, since enlarging a real pipe takes
  /// from an allowance that all the user's programs share.
  static llvm::Expected<Pipe> createWide();
};

/// What one of two processes holds of the streams between them.
struct DuplexEnd {
  Descriptor In, Out;
};

/// Two pipes, one in each direction.
struct PipePair {
  DuplexEnd Near, Far;
  static llvm::Expected<PipePair>
      create(llvm::Expected<Pipe> (*Make)() = Pipe::create);
};

struct SocketPair {
  Descriptor Near, Far;
  /// \p Type is SOCK_STREAM or SOCK_SEQPACKET.
  static llvm::Expected<SocketPair> create(int Type);
};

/// Lets any thread, or a signal handler, end another's wait in pollUntil().
class EventFD {
public:
  static llvm::Expected<EventFD> create();
  /// Stays readable until clear().
  void set() const;
  void clear() const;
  int fd() const { return Counter.get(); }
  void moveOutOfTheWay() { Counter.moveOutOfTheWay(); }

private:
  explicit EventFD(Descriptor Counter) : Counter(std::move(Counter)) {}
  Descriptor Counter;
};

/// close_range(), on any kernel. It makes only system calls.
void closeRange(unsigned First, unsigned Last, bool OnlyOnExec = false);

/// poll(), with a deadline and through signals. False if the deadline passed.
bool pollUntil(llvm::MutableArrayRef<pollfd> Watched, Deadline Until);

/// Writes all of \p Bytes, or reports "<What>: ...".
llvm::Error writeAll(int FD, llvm::StringRef Bytes, const llvm::Twine &What);

/// write(), except that a closed reader gives EPIPE and never SIGPIPE, whose
/// disposition belongs to the host.
ssize_t writeWithoutSigpipe(int FD, llvm::ArrayRef<char> Bytes);

} // namespace outboard

#endif // OUTBOARD_SYSTEM_DESCRIPTOR_H
