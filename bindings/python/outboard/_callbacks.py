"""Python's callables, as C functions of the executor's."""

import ctypes
import itertools
import weakref
from collections.abc import Callable
from typing import Any

from . import _library, _native
from ._types import Kind, Type, pack, unpack


class Callback:
    """Its executor keeps it. The library knows it only by number."""

    def __init__(self, function: Callable[..., object], ctype: Type,
                 executor: int) -> None:
        self._function, self._type, self._executor = function, ctype, executor
        self.number = next(_numbers)
        _by_number[self.number] = self

    def run(self, result: int, arguments: Any) -> None:
        try:
            value = self._function(*map(_load, self._type.members, arguments))
            if self._type.target.kind != Kind.VOID:
                _store(self._type.target, value, result)
        except BaseException as raised:
            # The code gets zero, as a C function has no way to fail.
            _native.pending.setdefault(self._executor, raised)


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
