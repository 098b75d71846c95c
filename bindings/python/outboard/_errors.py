"""The exceptions, and how the library's errors become them."""

import signal
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import _library, _native
from ._library import ErrorKind, decode


@dataclass(frozen=True)
class Frame:
    """One function on the executor's stack. What is unknown is empty or zero."""

    address: int
    function: str
    file: str
    line: int
    #: The object or library that holds the code.
    module: str
    #: How many frames this one stands for. Deep recursion is folded.
    repeats: int


class Error(Exception):
    """The base of all that goes wrong in an executor, or on the way to one."""


class LinkError(Error):
    """An input is bad, or a symbol is missing or defined twice."""


class Threw(Error):
    """A C++ exception left the function. The executor goes on."""

    #: As C++ spells it, such as "std::out_of_range".
    type: str = ""
    #: Empty unless it is a std::exception.
    what: str = ""


class Busy(Error):
    """No checkpoint was taken, because a call is running."""


class CheckpointLost(Error):
    """The checkpoint's own process has been killed."""


class Ended(Error):
    """The executor's process has ended. Calls raise this until a restore."""

    #: As a report has it, such as "signaled" or "disconnected".
    outcome: str = ""
    #: Whether a checkpoint keeps the session, so that it can be restored.
    halted: bool = False
    #: Such as "SIGSEGV", if one killed it.
    signal: str | None = None
    exit_code: int | None = None
    #: Where the code was, innermost frame first.
    backtrace: tuple[Frame, ...] = ()


class Crashed(Ended):
    """A signal killed the code, or it called exit()."""


class TimedOut(Ended):
    """The code was stopped at a call's timeout, or at the executor's."""


class Interrupted(Ended):
    """The code was stopped by interrupt(), Ctrl-C, a restore or another's timeout."""


class Violation(Ended):
    """Confined code made a forbidden system call."""

    #: Such as "socket".
    syscall: str | None = None


class LaunchError(Ended):
    """The executor never came up."""


class Closed(Ended):
    """The executor has been closed or killed."""


_BY_KIND = {ErrorKind.ARGUMENT: ValueError, ErrorKind.LINK: LinkError,
            ErrorKind.BUSY: Busy, ErrorKind.CHECKPOINT_LOST: CheckpointLost}
_BY_OUTCOME = {"exited": Crashed, "signaled": Crashed, "timed_out": TimedOut,
               "interrupted": Interrupted, "violation": Violation,
               "launch_error": LaunchError}

#: Set once the executors are being closed for the interpreter's exit.
exiting = threading.Event()


def _signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"SIG{number}"


def _ending(outcome: Any, message: str, halted: bool) -> Ended:
    kind = _library.OUTCOME_KINDS[outcome.kind]
    ending = (Closed("the executor has been closed") if outcome.requested
              else _BY_OUTCOME.get(kind, Ended)(message))
    ending.outcome, ending.halted = kind, halted
    ending.signal = _signal_name(outcome.signal) if outcome.signal else None
    ending.exit_code = outcome.exit_code if outcome.exit_code >= 0 else None
    frames = (each.contents for each in outcome.frames[:outcome.frame_count])
    ending.backtrace = tuple(
        Frame(each.address, decode(each.function), decode(each.file), each.line,
              decode(each.module), each.repeats) for each in frames)
    if isinstance(ending, Violation):
        ending.syscall = decode(outcome.syscall) or None
    return ending


def take(error: int) -> Exception:
    """Frees an outboard_error, and gives the exception for it."""
    try:
        kind = _library.error_get_kind(error)
        message = decode(_library.error_message(error))
        if outcome := _library.error_outcome(error):
            return _ending(outcome.contents, message, kind == ErrorKind.HALTED)
        if kind == ErrorKind.THREW:
            thrown = Threw(message)
            thrown.type = decode(_library.error_thrown_type(error))
            thrown.what = decode(_library.error_thrown_what(error))
            return thrown
        return _BY_KIND.get(kind, Error)(message)
    finally:
        _library.error_free(error)


def check(error: int | None, from_callback: BaseException | None = None) -> None:
    """Raises it, or what a signal handler or a callback has raised."""
    if not (error or from_callback or _native.interruptions):
        return
    is_main = threading.current_thread() is threading.main_thread()
    if error and exiting.is_set() and not is_main:
        raise SystemExit  # Ends a daemon thread with no traceback.
    raised: BaseException | None = take(error) if error else None
    if raised and from_callback:
        raised.__cause__ = from_callback
    raised = raised or from_callback
    while is_main and _native.interruptions:
        _native.interruptions[0].__context__ = raised
        raised = _native.interruptions.pop(0)
    try:
        if raised:
            raise raised
    finally:
        # Or the traceback would hold the exception, and its callers' locals with it.
        del raised, from_callback


def run(function: Callable[..., int | None], *arguments: object) -> None:
    """Calls a function of the library's that can fail."""
    check(function(*arguments))
