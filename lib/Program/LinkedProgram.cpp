//===- LinkedProgram.cpp - From inputs to a running program ---------------===//

#include "Program/LinkedProgram.h"

#include "Program/Loader.h"
#include "Protocol/Environment.h"
#include "Protocol/ProgramServices.h"
#include "Support/Demangle.h"
#include "Support/Error.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace outboard {

Expected<std::unique_ptr<LinkedProgram>>
LinkedProgram::resolve(const LinkOptions &Options) {
  Expected<std::unique_ptr<ProgramImage>> Image = ProgramImage::link(Options);
  if (!Image)
    return Image.takeError();
  return std::unique_ptr<LinkedProgram>(
      new LinkedProgram(Options, std::move(*Image)));
}

void LinkedProgram::fit(ProcessOptions &Process) const {
  const ProcessNeeds &Needs = Image->plan().Needs;
  // glibc keeps the figure in an int. Past this, dlopen says what didn't fit.
  Process.StaticTLSBytes = std::min(Needs.ThreadLocalBytes, uint64_t(3) << 29);
  if (Needs.ThreadLocalAlignment > handoff::BuiltInThreadAlignment)
    Process.Environment[handoff::ThreadAlignment] =
        std::to_string(Needs.ThreadLocalAlignment);
  if (Process.Sandbox)
    Process.Environment[handoff::Libraries] = join(Needs.Files, "\n");
  if (Needs.NeedsExecutableStack)
    Process.Environment[handoff::ExecutableStack] = "1";
  if (!Needs.Preloads.empty())
    Process.Environment[handoff::Preload] = join(Needs.Preloads, ":");
  else if (Needs.ReplacesAllocator)
    Process.Environment[handoff::OwnAllocator] = "1";
}

Error LinkedProgram::matchArchitecture(StringRef Triple) {
  TargetChoice Own = Image->plan().Choice;
  const Target *Theirs = Target::find(Triple);
  if (!Theirs)
    return makeError(Own.Source + ": built for the architecture " +
                     Own.Arch->Name + ", but the executor is " +
                     abbreviate(Triple));
  // IR needn't name a target, and until now the executor's wasn't known.
  if (Theirs != Own.Arch && Own.IsFromIR && Own.Source != "<stdin>") {
    Options.DefaultTarget = Theirs;
    Expected<std::unique_ptr<ProgramImage>> Again = ProgramImage::link(Options);
    if (!Again)
      return Again.takeError();
    Image = std::move(*Again);
  }
  return TargetChoice{Theirs, "the executor"}.check(Own.Source,
                                                    *Image->plan().Arch);
}

/// Says where the run will differ from a native one.
static Error checkFit(const ImagePlan &Plan, ExecutorProcess &Process,
                      function_ref<void(const Twine &)> Warn) {
  bool HasSanitizer = !Plan.Needs.Preloads.empty();
  bool IsFitted =
      !errorToBool(Process.bootstrapSymbol(service::CopyVariables).takeError());
  if (!IsFitted && (HasSanitizer || !Plan.Copies.empty()))
    return makeError(Twine("the program ") +
                     (HasSanitizer ? "was built with a sanitizer"
                                   : "is not position-independent") +
                     ", which takes a later release of the executor");
  if (Plan.Needs.ReplacesAllocator && (!IsFitted || HasSanitizer))
    Warn(
        "the program replaces malloc, but the dynamic loader, and plugins that "
        "are opened later, will not use it");
  for (const Export &Offered : Plan.Exports)
    if (HasSanitizer && Offered.Name.starts_with("__") &&
        (Offered.Name.ends_with("san_default_options") ||
         (Offered.Name.ends_with("san_default_suppressions") &&
          !Offered.Name.starts_with("__lsan"))))
      Warn("the sanitizer starts before the program is there, so " +
           Offered.Name + " has no effect; set " +
           Offered.Name.drop_front(2).split('_').first.upper() + "_OPTIONS");
  return Error::success();
}

Error LinkedProgram::start(Session &TheSession, ArrayRef<std::string> Argv,
                           function_ref<void(const Twine &)> Warn) {
  ExecutorProcess &Process = TheSession.launched();
  if (Error Err = matchArchitecture(Process.setup().Triple))
    return Err;
  if (Process.isOutboardPeer())
    if (Error Err = checkFit(Image->plan(), Process, Warn))
      return Err;
  std::unique_ptr<Loader> Far =
      Process.isOutboardPeer() ? createOutboardLoader(Process, *Image)
                               : createStockLoader(TheSession, Image->plan());
  Expected<Placement> Place = Far->open();
  if (!Place)
    return Place.takeError();
  if (Error Err =
          Image->fixUp(*Place, std::bind_front(&Loader::write, Far.get())))
    return Err;
  if (Error Err = Far->complete(*Place))
    return Err;

  for (const ObjectInGraph &Linked : Image->objects()) {
    LoadedObject Object = {Linked.File->name().str(), Linked.File->buffer(),
                           Image};
    Linked.describePlaces(Object, TheSession.objects().wantsDebugger());
    if (Error Err = TheSession.objects().add(std::move(Object)).takeError())
      return Err;
  }
  if (Error Err = TheSession.objects().awaitDebugger())
    return Err;
  return Far->start(*Place, Argv);
}

} // namespace outboard
