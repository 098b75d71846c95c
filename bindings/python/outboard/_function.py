"""A C function in an executor, as a callable."""

import numbers
from typing import TYPE_CHECKING, Any

from . import _library, _native
from ._data import pass_data
from ._library import VALUE, Handle
from ._memory import Buffer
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
                 signature: str) -> None:
        self._executor, self._handle = executor, handle
        self._signature = parse_signature(signature)
        self._type = Type.at(self._signature.address)
        self.__name__ = name
        super().__init__(handle.address, self._signature.address)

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
            if ctype.kind == Kind.POINTER and not isinstance(value, int | None):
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

    def _check(self, error: int) -> None:
        self._executor._check(error)

    def _unpack(self, packed: bytes) -> Any:
        value = unpack(self._type.target, packed)
        if value and self._type.target.is_string:
            return self._executor.read_string(value)
        return value
