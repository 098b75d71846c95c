//===- ProgramStreams.cpp - A far program's standard streams --------------===//

#include "Remote/Relay/ProgramStreams.h"
#include "Support/Error.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

using namespace llvm;

namespace outboard::relay {

static bool isSameFile(int First, int Second) {
  struct stat A = {}, B = {};
  return ::fstat(First, &A) == 0 && ::fstat(Second, &B) == 0 &&
         A.st_dev == B.st_dev && A.st_ino == B.st_ino;
}

StreamLayout describeStreams(const LaunchOptions &Options) {
  StreamLayout Layout;
  auto DescribeOutput = [&](int FD) {
    winsize Size{};
    if (::ioctl(FD, TIOCGWINSZ, &Size) != 0)
      return StreamKind::Pipe;
    Layout.Rows = Size.ws_row;
    Layout.Columns = Size.ws_col;
    return StreamKind::Terminal;
  };
  int Out = Options.OnStdout ? -1 : Options.StdoutFD;
  int Err = Options.OnStderr ? -1 : Options.StderrFD;
  if (Options.Foreground && ::isatty(Options.StdinFD))
    Layout.Stdin = StreamKind::Terminal;
  Layout.Stdout = DescribeOutput(Out);
  Layout.Stderr =
      isSameFile(Out, Err) ? StreamKind::SameAsStdout : DescribeOutput(Err);
  return Layout;
}

/// The real terminal echoes, edits and sends signals. This one passes every
/// byte but Ctrl-D, which is how the end of input reaches the program.
static Expected<StreamEnds> createTerminal(const StreamLayout &Layout) {
  constexpr int Flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  const char *What = "cannot create a terminal";
  StreamEnds Ends;
  if (Error Err =
          Descriptor::adopt(::posix_openpt(Flags), What).moveInto(Ends.Relay))
    return Err;
  ::unlockpt(Ends.Relay.get());
  if (Error Err =
          Descriptor::adopt(::ioctl(Ends.Relay.get(), TIOCGPTPEER, Flags), What)
              .moveInto(Ends.Program))
    return Err;

  termios Modes{};
  ::tcgetattr(Ends.Program.get(), &Modes);
  ::cfmakeraw(&Modes);
  Modes.c_lflag |= ICANON;
  Modes.c_cc[VERASE] = Modes.c_cc[VKILL] = _POSIX_VDISABLE;
  winsize Size{Layout.Rows, Layout.Columns, 0, 0};
  if (::tcsetattr(Ends.Program.get(), TCSANOW, &Modes) != 0 ||
      ::ioctl(Ends.Program.get(), TIOCSWINSZ, &Size) != 0)
    return systemError(What);
  return Ends;
}

static Expected<StreamEnds> createStream(StreamKind Kind, bool ProgramReads,
                                         const StreamLayout &Layout) {
  if (Kind == StreamKind::SameAsStdout)
    return StreamEnds();
  // A container may have no terminals, and a pipe changes only the buffering.
  if (Kind == StreamKind::Terminal && !ProgramReads)
    if (auto Terminal = expectedToOptional(createTerminal(Layout)))
      return std::move(*Terminal);
  if (Kind == StreamKind::Terminal && ProgramReads)
    return createTerminal(Layout);
  Expected<Pipe> Ends = Pipe::create();
  if (!Ends)
    return Ends.takeError();
  if (ProgramReads)
    return StreamEnds{std::move(Ends->Read), std::move(Ends->Write)};
  return StreamEnds{std::move(Ends->Write), std::move(Ends->Read)};
}

Expected<std::array<StreamEnds, 3>> createStreams(const StreamLayout &Layout) {
  const StreamKind Kinds[] = {Layout.Stdin, Layout.Stdout, Layout.Stderr};
  std::array<StreamEnds, 3> Streams;
  for (int FD = 0; FD != 3; ++FD)
    if (Error Err = createStream(Kinds[FD], FD == STDIN_FILENO, Layout)
                        .moveInto(Streams[FD]))
      return Err;
  return Streams;
}

} // namespace outboard::relay
