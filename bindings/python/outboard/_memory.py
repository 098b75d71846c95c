"""Memory that lasts from call to call."""

import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from . import _library
from ._library import Handle
from ._types import Address

if TYPE_CHECKING:
    import numpy.typing

    from ._executor import Executor


def unsigned(number: int, what: str) -> int:
    """ctypes would wrap it round."""
    if not 0 <= (number := operator.index(number)) < 2**64:
        raise ValueError(f"{what} is out of range: {number}")
    return number


class Buffer:
    """Memory in an executor, on any route. Get one from Executor.buffer().

    Pass it where a function takes a pointer. It is freed with this object.
    """

    def __init__(self, executor: "Executor", size: int) -> None:
        self._executor, self._size = executor, unsigned(size, "the size")
        self._handle = Handle("buffer", executor._run, _library.buffer_allocate,
                              executor._handle, self._size)

    @property
    def address(self) -> Address:
        """Where it is in the executor."""
        return Address(_library.buffer_address(self._handle))

    def read(self, offset: int = 0, size: int | None = None) -> bytes:
        """Copies bytes out: by default, all from the offset on."""
        size = max(self._size - offset, 0) if size is None else size
        return self._executor.read(self._place(offset, size), size)

    def write(self, data: Any, offset: int = 0) -> None:
        """Copies bytes, or an array's contents, in."""
        self._executor.write(self._place(offset, memoryview(data).nbytes), data)

    def _place(self, offset: int, size: int) -> Address:
        if not 0 <= offset <= offset + size <= self._size:
            raise ValueError(f"{size} bytes at {offset} don't lie within a buffer "
                             f"of {self._size}")
        return self.address + offset

    def __len__(self) -> int:
        return self._size

    def __repr__(self) -> str:
        return f"<outboard.Buffer of {self._size} bytes at {self.address:#x}>"


class _SharedMemory:
    """The base of a shared array. It doesn't keep the executor."""

    def __init__(self, executor: "Executor", size: int) -> None:
        self._handle = Handle("buffer", executor._run, _library.buffer_share,
                              executor._handle, unsigned(size, "the array's size"))
        self.executor = executor._number
        self.__array_interface__ = {
            "version": 3, "shape": (size,), "typestr": "|u1",
            "data": (_library.buffer_data(self._handle), False)}


def is_shared(data: object, executor: "Executor") -> bool:
    while data is not None and not isinstance(data, _SharedMemory):
        data = data.obj if isinstance(data, memoryview) else getattr(data, "base", None)
    return data is not None and data.executor == executor._number


def shared_array(executor: "Executor", shape: int | Sequence[int],
                 dtype: "numpy.typing.DTypeLike") -> "numpy.typing.NDArray[Any]":
    import numpy

    element = numpy.dtype(dtype)
    if element.hasobject:
        raise TypeError("Python's objects can't be shared with an executor")
    lengths = [operator.index(each) for each in numpy.atleast_1d(shape).tolist()]
    if min(lengths, default=0) < 0:
        raise ValueError(f"a shape can't be negative: {shape}")
    memory = _SharedMemory(executor, math.prod(lengths) * element.itemsize)
    return numpy.ndarray(lengths, element, numpy.asarray(memory))
