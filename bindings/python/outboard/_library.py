"""liboutboard's declarations, as in outboard-c/Outboard.h."""

import ctypes
import enum
import os
from collections.abc import Callable
from ctypes import (POINTER, c_bool, c_char_p, c_double, c_int, c_size_t, c_uint,
                    c_uint64, c_void_p)
from typing import Any, NoReturn

from . import _native

ErrorKind = enum.IntEnum(
    "ErrorKind", "OTHER ARGUMENT LINK THREW HALTED ENDED BUSY CHECKPOINT_LOST")
OUTCOME_KINDS = ("exited", "signaled", "timed_out", "disconnected", "peer_error",
                 "protocol_error", "link_error", "launch_error", "interrupted",
                 "violation")
VALUE, IN, OUT, INOUT = range(4)


class CFrame(ctypes.Structure):
    _fields_ = [("address", c_uint64), ("function", c_char_p), ("file", c_char_p),
                ("line", c_uint), ("module", c_char_p), ("repeats", c_uint64)]


class COutcome(ctypes.Structure):
    _fields_ = [("kind", c_int), ("requested", c_bool), ("exit_code", c_int),
                ("signal", c_int), ("syscall", c_char_p),
                ("frames", POINTER(POINTER(CFrame))), ("frame_count", c_size_t)]


class CType(ctypes.Structure):
    _fields_ = [("kind", c_int), ("is_const", c_bool), ("spelling", c_char_p),
                ("size", c_size_t), ("offset", c_size_t), ("target", c_void_p),
                ("members", POINTER(c_void_p)), ("member_count", c_size_t)]


OutputFunction = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_void_p, c_size_t)
CallbackFunction = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, POINTER(c_void_p))

# The module has brought the library in, so its names are found through that.
_library = ctypes.CDLL(_native.__file__)


def _declare(name: str, *parameters: Any, result: Any = c_void_p) -> Any:
    function = _library[f"outboard_{name}"]
    function.argtypes, function.restype = parameters, result
    return function


_P = c_void_p
version = _declare("version", result=c_char_p)
error_get_kind = _declare("error_get_kind", _P, result=c_int)
error_message = _declare("error_message", _P, result=c_char_p)
error_outcome = _declare("error_outcome", _P, result=POINTER(COutcome))
error_thrown_type = _declare("error_thrown_type", _P, result=c_char_p)
error_thrown_what = _declare("error_thrown_what", _P, result=c_char_p)
error_free = _declare("error_free", _P, result=None)
options_create = _declare("options_create", _P)
options_set = _declare("options_set", _P, c_char_p, c_char_p)
options_set_output = _declare("options_set_output", _P, OutputFunction, _P)
options_set_interrupt_check = _declare("options_set_interrupt_check", _P, _P, _P)
launch = _declare("launch", _P, _P)
status = _declare("status", _P)
pid = _declare("pid", _P, result=c_int)
interrupt = _declare("interrupt", _P, result=None)
kill = _declare("kill", _P, result=None)
close = _declare("close", _P, result=None)
add_file = _declare("add_file", _P, c_char_p, _P)
add_object = _declare("add_object", _P, c_char_p, c_char_p, c_size_t, _P)
add_ir = _declare("add_ir", _P, c_char_p, c_char_p, c_size_t, _P)
add_library = _declare("add_library", _P, c_char_p, _P)
module_remove = _declare("module_remove", _P)
initialize = _declare("initialize", _P, c_double)
lookup = _declare("lookup", _P, c_char_p, _P)
function_named = _declare("function_named", _P, c_char_p, c_char_p, _P)
function_at = _declare("function_at", _P, c_uint64, c_char_p, _P)
function_address = _declare("function_address", _P, result=c_uint64)
expose = _declare("expose", _P, c_char_p, c_char_p, CallbackFunction, _P, _P)
signature_parse = _declare("signature_parse", c_char_p, _P)
buffer_allocate = _declare("buffer_allocate", _P, c_size_t, _P)
buffer_share = _declare("buffer_share", _P, c_size_t, _P)
buffer_address = _declare("buffer_address", _P, result=c_uint64)
buffer_data = _declare("buffer_data", _P)
read = _declare("read", _P, c_uint64, _P, c_size_t)
write = _declare("write", _P, c_uint64, c_char_p, c_size_t)
read_string = _declare("read_string", _P, c_uint64, _P)
checkpoint_take = _declare("checkpoint_take", _P, c_bool, _P)
checkpoint_restore = _declare("checkpoint_restore", _P)


class Handle:
    """Owns what a function of the library's puts in its last argument."""

    def __init__(self, kind: str, run: Callable[..., None], *arguments: object) -> None:
        created = c_void_p()
        free = ctypes.cast(_library[f"outboard_{kind}_free"], c_void_p).value
        try:
            run(*arguments, ctypes.byref(created))
        finally:
            if created.value and free:
                self._owner = _native.own(created.value, free)
        self.address = self._as_parameter_ = created.value or 0

    def __reduce__(self) -> NoReturn:
        raise TypeError("an executor, and what was made from it, can't be pickled or "
                        "copied; launch one in the process that is to use it")


def encode(text: str | bytes | os.PathLike[str], what: str) -> bytes:
    """For a `const char *`, which would end at a null character."""
    if not isinstance(text, str | bytes | os.PathLike):
        raise TypeError(f"{what} must be a str, not {type(text).__name__}")
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{what} has a null character in it")
    return encoded


def decode(text: bytes) -> str:
    """For people, so that it can be printed whatever it holds."""
    return text.decode(errors="backslashreplace")
