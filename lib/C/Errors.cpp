//===- Errors.cpp - Errors, as C gets them --------------------------------===//

#include "C/Errors.h"
#include "outboard/Errors.h"
#include "outboard/LinkFailed.h"

using namespace llvm;
using namespace outboard;

struct outboard_error {
  void describe(const ErrorInfoBase &Info);
  void setOutcome(const Outcome &Given);

  outboard_error_kind Kind = OUTBOARD_ERROR_NONE;
  std::string Message, ThrownType, ThrownWhat;

  /// The three after it point into this.
  std::optional<Outcome> Ending;
  std::vector<outboard_frame> Frames;
  std::vector<const outboard_frame *> FramePointers;
  outboard_outcome View{};
};

namespace {
class BadInput : public ErrorInfo<BadInput, StringError> {
public:
  static char ID;
  using ErrorInfo::ErrorInfo;
};
char BadInput::ID;
} // namespace

void outboard_error::setOutcome(const Outcome &Given) {
  static_assert(int(OutcomeKind::Violation) == OUTBOARD_OUTCOME_VIOLATION);
  Ending = Given;
  if (Given.Requested && Given.Kind == OutcomeKind::Exited)
    Ending->Message = "the executor has been closed";
  Frames.reserve(Ending->Backtrace.size());
  for (const StackFrame &Each : Ending->Backtrace) {
    Frames.push_back({Each.Address, Each.Function.c_str(), Each.File.c_str(),
                      Each.Line, Each.Module.c_str(), Each.Repeats});
    FramePointers.push_back(&Frames.back());
  }
  View = {outboard_outcome_kind(Ending->Kind),
          Ending->Requested,
          Ending->ExitCode.value_or(-1),
          Ending->Signal.value_or(0),
          Ending->Syscall.c_str(),
          FramePointers.data(),
          FramePointers.size()};
  raw_string_ostream(Message) << *Ending;
}

void outboard_error::describe(const ErrorInfoBase &Info) {
  if (Info.isA<Halted>()) {
    Kind = OUTBOARD_ERROR_HALTED;
    return setOutcome(static_cast<const Halted &>(Info).outcome());
  }
  if (Info.isA<SessionEnded>()) {
    Kind = OUTBOARD_ERROR_ENDED;
    return setOutcome(static_cast<const SessionEnded &>(Info).outcome());
  }
  Message = Info.message();
  if (Info.isA<Threw>()) {
    Kind = OUTBOARD_ERROR_THREW;
    ThrownType = static_cast<const Threw &>(Info).type();
    ThrownWhat = static_cast<const Threw &>(Info).what();
  } else if (Info.isA<ArgumentError>()) {
    Kind = OUTBOARD_ERROR_ARGUMENT;
  } else if (Info.isA<BadInput>() || Info.isA<orc::FailedToMaterialize>()) {
    Kind = OUTBOARD_ERROR_LINK;
  } else if (Info.isA<Busy>()) {
    Kind = OUTBOARD_ERROR_BUSY;
  } else if (Info.isA<CheckpointLost>()) {
    Kind = OUTBOARD_ERROR_CHECKPOINT_LOST;
  } else {
    Kind = OUTBOARD_ERROR_OTHER;
  }
}

outboard_error *capi::report(Error Err) {
  if (!Err)
    return nullptr;
  auto *Result = new outboard_error;
  handleAllErrors(std::move(Err), [&](const ErrorInfoBase &Info) {
    if (Result->Kind == OUTBOARD_ERROR_NONE)
      Result->describe(Info);
    else
      Result->Message += "\n" + Info.message();
  });
  return Result;
}

Error capi::asLinkError(Error Err) {
  return handleErrors(
      std::move(Err), [](std::unique_ptr<ErrorInfoBase> Info) -> Error {
        if (Info->isA<Halted>() || Info->isA<SessionEnded>() ||
            Info->isA<Threw>())
          return Error(std::move(Info));
        return make_error<BadInput>(Info->message(), inconvertibleErrorCode());
      });
}

outboard_error *capi::nullArgument(const char *Function, const char *Name) {
  return report(argumentError(Twine(Function) + ": '" + Name + "' is null"));
}

outboard_error_kind outboard_error_get_kind(const outboard_error *Err) {
  return Err ? Err->Kind : OUTBOARD_ERROR_NONE;
}

const char *outboard_error_message(const outboard_error *Err) {
  return Err ? Err->Message.c_str() : nullptr;
}

const outboard_outcome *outboard_error_outcome(const outboard_error *Err) {
  return Err && Err->Ending ? &Err->View : nullptr;
}

const char *outboard_error_thrown_type(const outboard_error *Err) {
  return Err && Err->Kind == OUTBOARD_ERROR_THREW ? Err->ThrownType.c_str()
                                                  : nullptr;
}

const char *outboard_error_thrown_what(const outboard_error *Err) {
  return Err && Err->Kind == OUTBOARD_ERROR_THREW ? Err->ThrownWhat.c_str()
                                                  : nullptr;
}

void outboard_error_free(outboard_error *Err) { delete Err; }
