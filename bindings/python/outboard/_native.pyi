from typing import Any

#: An outboard_check_fn that runs Python's signal handlers.
CHECK_SIGNALS: int

#: What those have raised, for the main thread to raise again.
interruptions: list[BaseException]


def own(handle: int, free: int) -> object:
    """Gives an object that calls that C function as it is deallocated."""


def stop_freeing() -> None:
    """The interpreter is about to exit."""


class Caller:
    """Calls an outboard_function, given that and its outboard_type.

    A subclass has `_timeout`, `_pack`, `_check` and `_unpack`, for all but the
    plainest calls, and `_begin` for when there are callbacks. It keeps the two handles
    and the list alive.
    """

    def __init__(self, function: int, signature: int, callbacks: list[Any]) -> None: ...

    def __call__(self, *arguments: object, timeout: float | None = None) -> Any: ...
