"""Strings and arrays, where a function takes a pointer."""

import ctypes
import numbers
import os
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from ._library import IN, INOUT
from ._types import Kind, Type

# The buffer protocol's codes for each kind of element, in this machine's byte order.
_CODES = {Kind.BOOL: "?", Kind.CHAR: "cbB", Kind.SIGNED: "bhilqn",
          Kind.UNSIGNED: "BHILQN", Kind.FLOATING: "fdg", Kind.POINTER: "LQNP"}


def _scalars(ctype: Type, at: int = 0) -> Iterator[tuple[int, Type]]:
    if ctype.kind not in (Kind.STRUCT, Kind.ARRAY):
        yield at, ctype
        return
    for offset, part in ctype.parts():
        yield from _scalars(part, at + offset)


def _fields(dtype: Any, at: int = 0) -> Iterator[tuple[int, Any]]:
    """The same for a numpy dtype, in which a complex number is two."""
    if dtype.names:
        for field, offset, *_ in map(dtype.fields.get, dtype.names):
            yield from _fields(field, at + offset)
    elif dtype.subdtype:
        for offset in range(at, at + dtype.itemsize, dtype.base.itemsize):
            yield from _fields(dtype.base, offset)
    elif dtype.kind in "cS":
        import numpy
        part = numpy.dtype(dtype.byteorder + dtype.char.lower() if dtype.kind == "c"
                           else "b")
        yield from ((offset, part)
                    for offset in range(at, at + dtype.itemsize, part.itemsize))
    else:
        yield at, dtype


def _has_members(dtype: Any, struct: Type) -> bool:
    fields, scalars = list(_fields(dtype)), list(_scalars(struct))
    return len(fields) == len(scalars) and all(
        at == offset and field.isnative and field.itemsize == scalar.size
        and field.char in _CODES[scalar.kind]
        for (at, field), (offset, scalar) in zip(fields, scalars))


def _holds(view: memoryview, element: Type) -> bool:
    code = view.format.lstrip("@=<")
    # Python's objects are pointers into this process. Colons enclose a field's name.
    if "O" in "".join(code.split(":")[::2]):
        return False
    if not element.size:
        return True
    if element.kind == Kind.STRUCT:
        dtype = getattr(view.obj, "dtype", None)
        return view.itemsize == element.size and (
            code.startswith("T{") if dtype is None else _has_members(dtype, element))
    if element.size == 1 and isinstance(view.obj, bytes | bytearray):
        return True
    return (len(code) == 1 and code in _CODES.get(element.kind, "")
            and view.itemsize == element.size)


def is_address(value: object) -> bool:
    """Whether it isn't data. numpy's numbers, too, have the buffer protocol."""
    return value is None or isinstance(value, numbers.Number)


def _as_ctypes(view: Any) -> Any:
    return (ctypes.c_char * view.nbytes).from_buffer(view)


def overwrite(view: Any, contents: bytes) -> None:
    _as_ctypes(view).raw = contents


def overlap(views: list[Any]) -> bool:
    """They must be writable."""
    spans = sorted((ctypes.addressof(_as_ctypes(view)), view.nbytes)
                   for view in views if view.nbytes)
    return any(start + size > after for (start, size), (after, _) in pairwise(spans))


def pass_data(pointer: Type, value: Any) -> tuple[int, bytes | memoryview]:
    """Gives an outboard_passing, and the bytes that the pointer is to point to."""
    element = pointer.target
    while element.kind == Kind.ARRAY:
        element = element.target
    if isinstance(value, os.PathLike):
        value = os.fsencode(value)
    if isinstance(value, str):
        if element.size != 1 and element.kind != Kind.VOID:
            raise pointer.refuse(value)
        return IN, value.encode(errors="surrogateescape")
    try:
        view = memoryview(value)
    except TypeError:
        raise pointer.refuse(value) from None

    if not _holds(view, element):
        given = (f"an array of {value.dtype}" if hasattr(value, "dtype")
                 else type(value).__name__)
        raise TypeError(f"expected {pointer.spelling}, not {given}")
    if element.is_const or isinstance(value, bytes):
        return IN, view if view.c_contiguous else view.tobytes()
    if view.readonly:
        raise ValueError(f"the array is read-only, but {pointer.spelling} isn't const")
    if not view.c_contiguous:
        raise ValueError("the array isn't contiguous in C's order, so it can't be "
                         "written; pass a copy, or make the parameter const")
    return INOUT, view
