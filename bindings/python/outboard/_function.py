"""A C function in an executor, as a callable."""

import numbers
from typing import TYPE_CHECKING, Any

from . import _library, _native
from ._callbacks import Call
from ._data import is_address, overlap, overwrite, pass_data
from ._errors import check
from ._library import INOUT, VALUE, Handle
from ._memory import Buffer, is_shared
from ._types import Address, Kind, Type, pack, parse_signature, unpack

if TYPE_CHECKING:
    from ._executor import Executor


def seconds(timeout: object) -> float:
    """A timeout, as the library takes it."""
    if timeout is None:
        return 0.0
    if not isinstance(timeout, numbers.Real):
        raise TypeError(f"timeout must be a number, not {type(timeout).__name__}")
    if not float(timeout) > 0:
        raise ValueError(f"timeout must be more than zero, not {timeout}")
    return float(timeout)


class Function(_native.Caller):
    """A C function in an executor. Get one from Executor.function().

    Call it with its arguments, and with `timeout=SECONDS` to stop the code after that
    long. Any number of threads may call it at once.
    """

    def __init__(self, executor: "Executor", name: str, handle: Handle,
                 signature: Handle) -> None:
        self._executor, self._handle, self._signature = executor, handle, signature
        self._type = Type.at(self._signature.address)
        self.__name__ = name
        super().__init__(handle.address, self._signature.address, executor._callbacks)

    @property
    def address(self) -> Address:
        """Where it is in the executor."""
        return Address(_library.function_address(self._handle))

    def __repr__(self) -> str:
        return f"<outboard.Function {self.__name__}: {self._type.spelling}>"

    def _timeout(self, count: int, keywords: dict[str, object] | None) -> float:
        for name in (keywords or {}).keys() - {"timeout"}:
            raise TypeError(f"{self.__name__}() got an unexpected keyword '{name}'")
        if count != (wanted := len(self._type.members)):
            raise TypeError(f"{self.__name__}() takes {wanted} "
                            f"argument{'s' * (wanted != 1)}, but was given {count}")
        return seconds((keywords or {}).get("timeout"))

    def _pack(self, index: int, value: object) -> tuple[int, bytes | memoryview]:
        ctype = self._type.members[index]
        try:
            if ctype.kind == Kind.POINTER and not is_address(value):
                if ctype.target.kind != Kind.FUNCTION and not isinstance(value, Buffer):
                    return pass_data(ctype, value)
                value = self._address_of(ctype, value)
            return VALUE, pack(ctype, value)
        except (TypeError, ValueError) as problem:
            kind = TypeError if isinstance(problem, TypeError) else ValueError
            raise kind(f"{self.__name__}() argument {index + 1}: {problem}") from None

    def _address_of(self, ctype: Type, value: object) -> Address:
        if ctype.target.kind != Kind.FUNCTION and isinstance(value, Buffer):
            if value._executor is not self._executor:
                raise ValueError("the buffer is another executor's")
            return value.address
        if isinstance(value, Function) and value._executor is self._executor:
            return value.address
        if not callable(value):
            raise ctype.refuse(value)
        return self._executor._pointer_to(value, ctype.target)

    def _begin(self, arguments: tuple[object, ...]) -> Call:
        return Call(self._executor._running, arguments)

    def _check(self, error: int, call: Call | None) -> None:
        check(error, call.end() if call else None)

    def _unpack(self, packed: bytes) -> Any:
        return unpack(self._type.target, packed)


class StringFunction(Function):
    """Its result is read after the call, and may point into an argument's copy.

    So the copies are made in buffers, which last until then.
    """

    def __call__(self, *arguments: object, **keywords: Any) -> Any:
        self._timeout(len(arguments), keywords)
        passed, written = list(arguments), []
        packed = [self._pack(*each) for each in enumerate(arguments)]
        for index, (passing, data) in enumerate(packed):
            if passing != VALUE and not is_shared(data, self._executor):
                nbytes = memoryview(data).nbytes
                passed[index] = copy = Buffer(self._executor, nbytes + 1)
                copy.write(data)
                if passing == INOUT:
                    written.append((copy, data))
        if overlap([data for _, data in written]):
            raise ValueError(f"{self.__name__}(): two arguments overlap, and both "
                             "would be copied back; make one const")
        address = super().__call__(*passed, **keywords)
        text = self._executor.read_string(address) if address else None
        for copy, data in written:
            overwrite(data, copy.read(0, len(copy) - 1))
        return text


def make_function(executor: "Executor", name: str, handle: Handle,
                  signature: str) -> Function:
    parsed = parse_signature(signature)
    gives_string = Type.at(parsed.address).target.is_string
    kind = StringFunction if gives_string else Function
    return kind(executor, name, handle, parsed)
