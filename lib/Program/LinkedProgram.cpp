//===- LinkedProgram.cpp - From inputs to a running program ---------------===//

#include "Program/LinkedProgram.h"

#include "Program/Loader.h"

using namespace llvm;

namespace outboard {

Expected<std::unique_ptr<LinkedProgram>>
LinkedProgram::resolve(const LinkOptions &Options,
                       function_ref<void(const Twine &)> Warn) {
  Expected<std::unique_ptr<ProgramImage>> Image = ProgramImage::link(Options);
  if (!Image)
    return Image.takeError();
  if (is_contained((*Image)->plan().Overrides, "malloc"))
    Warn(
        "the program replaces malloc, but the dynamic loader, and plugins that "
        "are opened later, will use the C library's");
  return std::unique_ptr<LinkedProgram>(new LinkedProgram(std::move(*Image)));
}

uint64_t LinkedProgram::staticTLSBytes() const {
  const ImagePlan &Plan = Image->plan();
  uint64_t Bytes = Plan.ThreadLocalSize
                       ? Plan.ThreadLocalSize + Plan.ThreadLocalAlignment
                       : 0;
  for (const NeededLibrary &Needed : Plan.Libraries)
    if (!Needed.Library->isInEveryExecutor())
      Bytes = SaturatingAdd(Bytes, Needed.Library->threadLocalBytes());
  // glibc keeps the figure in an int. Past this, dlopen says what didn't fit.
  return std::min(Bytes, uint64_t(3) << 29);
}

uint64_t LinkedProgram::staticTLSAlignment() const {
  return Image->plan().ThreadLocalAlignment;
}

Error LinkedProgram::start(Session &TheSession, ArrayRef<std::string> Argv) {
  std::unique_ptr<Loader> Far =
      TheSession.launched().isOutboardPeer()
          ? createOutboardLoader(TheSession.launched(), Image->plan())
          : createStockLoader(TheSession, Image->plan());
  Expected<Placement> Place = Far->open();
  if (!Place)
    return Place.takeError();
  Expected<std::vector<ProgramImage::Content>> Contents = Image->fixUp(*Place);
  if (!Contents)
    return Contents.takeError();
  if (Error Err = Far->fill(*Place, *Contents))
    return Err;

  Error Err = Error::success();
  Image->forEachObject([&](MemoryBufferRef Bytes,
                           ArrayRef<ProgramImage::PlacedSection> Sections) {
    LoadedObject Object = {Bytes.getBufferIdentifier().str(), Bytes, Image};
    Object.Sections.reserve(Sections.size());
    for (auto [Index, Address, Size] : Sections)
      Object.Sections.push_back({Index, Address, Size});
    if (!Err)
      Err = TheSession.objects().add(std::move(Object)).takeError();
  });
  if (!Err)
    Err = TheSession.objects().awaitDebugger();
  return Err ? std::move(Err) : Far->start(*Place, Argv);
}

} // namespace outboard
