"""Takes the code's output to whatever sys.stdout and sys.stderr are at the time."""

import codecs
import contextlib
import ctypes
import sys

from . import _library

# The start of a character whose other bytes are still to come, by executor and stream.
_unfinished: dict[tuple[int, int], bytes] = {}


def _write(executor: int, stream: int, data: bytes, is_last: bool) -> None:
    data = _unfinished.pop((executor, stream), b"") + data
    text, used = codecs.utf_8_decode(data, "backslashreplace", is_last)
    if used != len(data):
        _unfinished[executor, stream] = data[used:]
    file = sys.stdout if stream == 1 else sys.stderr
    encoding = getattr(file, "encoding", None) or "utf-8"
    # As natively, a stream that is closed loses the output and stops nothing.
    with contextlib.suppress(OSError, ValueError):
        if text and file:
            file.write(text.encode(encoding, "backslashreplace").decode(encoding))


def _receive(executor: int, stream: int, data: int, size: int) -> None:
    _write(executor, stream, ctypes.string_at(data, size), is_last=False)


#: An outboard_output_fn, whose context is the executor's number.
receive = _library.OutputFunction(_receive)


def finish(executor: int) -> None:
    for stream in (1, 2):
        _write(executor, stream, b"", is_last=True)
