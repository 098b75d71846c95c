"""Runs native code in a separate process, where a crash is only an exception.

    with outboard.Executor() as ex:
        ex.add_object("kernel.o")
        dot = ex.function("dot", "double(const double *, const double *, long)")
        mark = ex.checkpoint()
        try:
            print(dot(x, y, len(x), timeout=1.0))
        except (outboard.Crashed, outboard.TimedOut):
            mark.restore()
"""

from . import _library
from ._errors import (Busy, CheckpointLost, Closed, Crashed, Ended, Error, Frame,
                      Interrupted, LaunchError, LinkError, Threw, TimedOut, Violation)
from ._executor import Checkpoint, Executor, Module
from ._function import Function
from ._memory import Buffer
from ._types import Address

__all__ = [
    "Address", "Buffer", "Busy", "Checkpoint", "CheckpointLost", "Closed", "Crashed",
    "Ended", "Error", "Executor", "Frame", "Function", "Interrupted", "LaunchError",
    "LinkError", "Module", "Threw", "TimedOut", "Violation",
]
__version__: str = _library.version().decode()

# So that tracebacks and pickles name them as users do.
for _name in __all__:
    globals()[_name].__module__ = __name__
