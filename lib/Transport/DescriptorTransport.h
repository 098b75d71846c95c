//===- DescriptorTransport.h - Pipes and sockets ----------------*- C++ -*-===//

#ifndef OUTBOARD_TRANSPORT_DESCRIPTORTRANSPORT_H
#define OUTBOARD_TRANSPORT_DESCRIPTORTRANSPORT_H

#include "System/Descriptor.h"
#include "outboard/Transport.h"

#include <atomic>
#include <sys/types.h>

namespace outboard {

/// A transport over a pair of pipes, or over one stream socket.
class DescriptorTransport final : public Transport {
public:
  /// With no \p Out, \p In serves both directions. Pipes are made non-blocking.
  static llvm::Expected<std::unique_ptr<DescriptorTransport>>
  create(Descriptor In, Descriptor Out = {});

  llvm::Expected<Transfer> read(llvm::MutableArrayRef<char> Buffer,
                                Deadline Until) override;
  llvm::Expected<Transfer> write(llvm::ArrayRef<char> Bytes,
                                 Deadline Until) override;
  void shutdown() override;

  /// For a forked child: closes its copies, and leaves the parent's alone.
  void disown() {
    IsShutDown = true;
    In.reset();
    Out.reset();
  }

  /// See Descriptor::moveOutOfTheWay(). Not thread-safe.
  void moveOutOfTheWay();

  /// False if code in this process has closed the descriptor that write() uses,
  /// whose number may by now be one of its own files.
  bool isIntact() const;

private:
  DescriptorTransport(Descriptor In, Descriptor Out, EventFD Stop);

  const Descriptor &output() const { return Out ? Out : In; }
  int outFD() const { return output().get(); }
  /// False if the deadline passed or shutdown() was called.
  bool await(int FD, short Events, Deadline Until);
  Transfer nothingMoved() const;

  Descriptor In, Out;
  /// Needed because close() doesn't wake a thread that waits on a pipe.
  EventFD Stop;
  std::atomic<bool> IsShutDown{false};
  bool InIsSocket = false, OutIsSocket = false;
  Descriptor::Identity OutIdentity;
};

} // namespace outboard

#endif // OUTBOARD_TRANSPORT_DESCRIPTORTRANSPORT_H
