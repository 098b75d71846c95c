"""Python's callables, as C functions of the executor's.

A C function has no way to fail, so when one raises, the code gets zero. The exception
then belongs to the call that the code is running for, and the executor doesn't say
which that is. So it goes to the calls that were given the callable, or else to all.
"""

import ctypes
import itertools
import types
import weakref
from collections.abc import Callable
from typing import Any

from . import _library
from ._errors import exiting
from ._types import Kind, Type, pack, unpack


def identity(function: object) -> object:
    """A bound method is a new object each time; other callables may have no hash."""
    is_method = isinstance(function, types.MethodType | types.BuiltinMethodType)
    return function if is_method else id(function)


class Call:
    """Something that may lead to callbacks. It is in `running` until it ends."""

    def __init__(self, running: set["Call"], arguments: tuple[object, ...]) -> None:
        self.arguments, self._running = arguments, running
        self.raised: BaseException | None = None
        running.add(self)

    def end(self) -> BaseException | None:
        self._running.discard(self)
        raised, self.raised, self.arguments = self.raised, None, ()
        return raised


class Callback:
    """Its executor keeps it. The library knows it only by number."""

    def __init__(self, function: Callable[..., object], ctype: Type,
                 executor: _library.Handle, running: set[Call]) -> None:
        self._function, self._type = function, ctype
        self._executor, self._running = weakref.ref(executor), running
        self.number = next(_numbers)
        _by_number[self.number] = self

    def run(self, result: int, arguments: Any) -> None:
        # Whoever freed the executor meanwhile would have to wait for this to return.
        if not (_held := self._executor()):  # noqa: F841
            return
        suspects = self._suspects()
        try:
            value = self._function(*map(_load, self._type.members, arguments))
            if self._type.target.kind != Kind.VOID:
                _store(self._type.target, value, result)
        except BaseException as raised:
            waiting = self._running.intersection(suspects)
            if not waiting and not exiting.is_set():
                raise  # To sys.unraisablehook.
            for call in waiting:
                call.raised = call.raised or raised

    def _suspects(self) -> list[Call]:
        calls, own = list(self._running), identity(self._function)
        return [call for call in calls if own in map(identity, call.arguments)] or calls


_numbers = itertools.count(1)
_by_number = weakref.WeakValueDictionary[int, Callback]()


def _load(ctype: Type, address: int | None) -> object:
    if not address:
        return None
    if ctype.is_string:
        return ctypes.string_at(address).decode(errors="surrogateescape")
    return unpack(ctype, ctypes.string_at(address, ctype.size))


def _store(ctype: Type, value: object, address: int) -> None:
    try:
        ctypes.memmove(address, pack(ctype, value), ctype.size)
    except (TypeError, ValueError) as problem:
        raise type(problem)(f"a callback's result: {problem}") from None


def _dispatch(number: int, result: int, arguments: Any) -> None:
    if callback := _by_number.get(number):
        callback.run(result, arguments)


#: An outboard_callback_fn, whose context is a Callback's number.
dispatch = _library.CallbackFunction(_dispatch)
