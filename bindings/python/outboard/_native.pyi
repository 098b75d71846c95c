from typing import Any

#: An outboard_check_fn that runs Python's signal handlers.
CHECK_SIGNALS: int

#: Exceptions that had nowhere to go: a callback's under its executor's number, and a
#: signal handler's under None.
pending: dict[int | None, BaseException]


def own(handle: int, free: int) -> object:
    """Gives an object that calls that C function as it is deallocated."""


def stop_freeing() -> None:
    """The interpreter is about to exit."""


class Caller:
    """Calls an outboard_function, given that and its outboard_type.

    A subclass has `_timeout`, `_pack`, `_check` and `_unpack`, for all but the
    plainest calls. It keeps both handles alive.
    """

    def __init__(self, function: int, signature: int) -> None: ...

    def __call__(self, *arguments: object, timeout: float | None = None) -> Any: ...
