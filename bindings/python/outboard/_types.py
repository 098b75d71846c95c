"""C's types, and Python's values as their bytes."""

import ctypes
import enum
import math
import numbers
import operator
import struct
from dataclasses import dataclass
from typing import Any

from . import _library
from ._errors import run


class Address(int):
    """A pointer of the executor's. It means nothing in this process."""

    def __repr__(self) -> str:
        return f"Address({self:#x})"

    def __add__(self, offset: int) -> "Address":
        """The address that lies so many bytes on."""
        return Address(int(self) + operator.index(offset))

    __radd__ = __add__


Kind = enum.IntEnum(
    "Kind", "VOID BOOL CHAR SIGNED UNSIGNED FLOATING POINTER ARRAY STRUCT FUNCTION",
    start=0)


@dataclass(frozen=True)
class Type:
    """A copy of an outboard_type."""

    kind: Kind
    is_const: bool
    spelling: str
    size: int
    offset: int
    #: None for a type that has no target.
    _target: "Type | None"
    members: tuple["Type", ...]

    @staticmethod
    def at(address: int) -> "Type":
        raw = _library.CType.from_address(address)
        return Type(Kind(raw.kind), raw.is_const, _library.decode(raw.spelling),
                    raw.size, raw.offset, Type.at(raw.target) if raw.target else None,
                    tuple(map(Type.at, raw.members[:raw.member_count])))

    @property
    def target(self) -> "Type":
        assert self._target
        return self._target

    @property
    def is_string(self) -> bool:
        return (self.kind == Kind.POINTER and self.target.kind == Kind.CHAR
                and self.target.is_const)

    def parts(self) -> list[tuple[int, "Type"]]:
        """A struct's members or an array's elements, with their offsets."""
        if self.kind == Kind.STRUCT:
            return [(member.offset, member) for member in self.members]
        return [(at, self.target) for at in range(0, self.size, self.target.size)]

    def refuse(self, value: object) -> TypeError:
        return TypeError(f"expected {self.spelling}, not {type(value).__name__}")


def parse_signature(text: str) -> _library.Handle:
    return _library.Handle("signature", run, _library.signature_parse,
                           _library.encode(text, "the signature"))


def _pack_integer(ctype: Type, value: Any) -> bytes:
    if ctype.kind == Kind.CHAR and isinstance(value, str | bytes):
        encoded = value.encode() if isinstance(value, str) else value
        if len(encoded) != 1:
            raise ValueError(f"{value!r} is not one byte")
        return encoded
    # numpy's bool is no integer, and numpy may not be there to ask.
    if getattr(value, "dtype", None) == "bool" and not value.shape:
        value = bool(value)
    if not isinstance(value, numbers.Integral):
        raise ctype.refuse(value)
    try:
        if ctype.kind == Kind.BOOL and value not in (0, 1):
            raise OverflowError
        return int(value).to_bytes(ctype.size, "little",
                                   signed=ctype.kind in (Kind.SIGNED, Kind.CHAR))
    except OverflowError:
        raise ValueError(f"{value} is out of range for {ctype.spelling}") from None


def _pack_floating(ctype: Type, value: Any) -> bytes:
    if not issubclass(type(value), numbers.Real):
        raise ctype.refuse(value)
    if ctype.size > 8 and getattr(value, "itemsize", 0) == ctype.size:
        return bytes(memoryview(value))  # numpy's, which has more than a float holds.
    try:
        if math.isinf(value) and value != float(value):
            raise OverflowError
        if ctype.size > 8:
            return bytes(ctypes.c_longdouble(float(value)))
        return struct.pack("<f" if ctype.size == 4 else "<d", float(value))
    except OverflowError:
        raise ValueError(f"{value} is out of range for {ctype.spelling}") from None


def _pack_address(ctype: Type, value: object) -> bytes:
    # Where data is wanted, a plain number is more likely a slip than an address.
    is_number = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not (value is None or isinstance(value, Address)
            or is_number and (value == 0 or ctype.target.kind == Kind.VOID)):
        raise ctype.refuse(value)
    return _pack_integer(ctype, value or 0)


def pack(ctype: Type, value: object) -> bytes:
    """Raises TypeError or ValueError unless the value is one of that type."""
    if ctype.kind == Kind.FLOATING:
        return _pack_floating(ctype, value)
    if ctype.kind == Kind.POINTER:
        return _pack_address(ctype, value)
    if ctype.kind not in (Kind.STRUCT, Kind.ARRAY):
        return _pack_integer(ctype, value)
    parts = ctype.parts()
    if not isinstance(value, tuple | list) or len(value) != len(parts):
        raise TypeError(f"expected a tuple of {len(parts)} for {ctype.spelling}")
    packed = bytearray(ctype.size)
    for (offset, part), each in zip(parts, value):
        packed[offset:offset + part.size] = pack(part, each)
    return bytes(packed)


def unpack(ctype: Type, packed: bytes) -> Any:
    if ctype.kind in (Kind.STRUCT, Kind.ARRAY):
        return tuple(unpack(part, packed[offset:offset + part.size])
                     for offset, part in ctype.parts())
    if ctype.kind == Kind.FLOATING:
        if ctype.size > 8:
            return ctypes.c_longdouble.from_buffer_copy(packed).value
        return struct.unpack("<f" if ctype.size == 4 else "<d", packed)[0]
    number = int.from_bytes(packed, "little",
                            signed=ctype.kind in (Kind.SIGNED, Kind.CHAR))
    if ctype.kind == Kind.POINTER:
        return Address(number) if number else None
    return bool(number) if ctype.kind == Kind.BOOL else number
