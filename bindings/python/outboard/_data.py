"""Strings and arrays, where a function takes a pointer."""

from typing import Any

from ._library import IN, INOUT
from ._types import Kind, Type

# The buffer protocol's codes for each kind of element, in this machine's byte order.
_CODES = {Kind.BOOL: "?", Kind.CHAR: "cbB", Kind.SIGNED: "bhilqn",
          Kind.UNSIGNED: "BHILQN", Kind.FLOATING: "fdg"}


def _holds(view: memoryview, element: Type) -> bool:
    code = view.format.lstrip("@=<")
    # Python's objects are pointers into this process. Colons enclose a field's name.
    if "O" in "".join(code.split(":")[::2]):
        return False
    if not element.size:
        return True
    if element.kind == Kind.STRUCT:
        return code.startswith(("T{", "Z")) and view.itemsize == element.size
    if element.size == 1 and isinstance(view.obj, bytes | bytearray):
        return True
    return (len(code) == 1 and code in _CODES.get(element.kind, "")
            and view.itemsize == element.size)


def pass_data(pointer: Type, value: Any) -> tuple[int, bytes | memoryview]:
    """Gives an outboard_passing, and the bytes that the pointer is to point to."""
    element = pointer.target
    while element.kind == Kind.ARRAY:
        element = element.target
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
