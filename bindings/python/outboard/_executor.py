"""An executor, its modules and its checkpoints."""

import atexit
import ctypes
import itertools
import os
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

from . import _callbacks, _errors, _library, _native, _output
from ._function import Function, make_function, seconds
from ._library import Handle, encode
from ._memory import Buffer, shared_array, unsigned
from ._options import Options, Path
from ._types import Address, Type, parse_signature

if TYPE_CHECKING:
    import numpy.typing

Bytes = bytes | bytearray | memoryview

_numbers = itertools.count(1)


class Executor:
    """A process that runs native code, and whose crash is only an exception.

    It ends with its `with` block, with close(), or once nothing that was made from it
    but arrays is left. Any number of threads may use it at once.

    Args:
        via: A command that carries its standard streams, such as ["ssh", "node7"].
        deploy: With `via`, copies the executor to that machine, unless it is cached.
        connect: "HOST:PORT" of an `executor --listen` server.
        key_file: That server's key.
        slurm: True, or options for srun, to run it as a Slurm job.
        executor: The program to run, in place of the package's own.
        sandbox: Confines the code, as each of the `allow_` arguments does too.
        allow_read: Files or trees that confined code may read.
        allow_write: Those that it may also change.
        allow_network: Whether it may use TCP and UDP.
        allow_processes: Whether it may start processes.
        timeout: Seconds that the whole session may last. A call has its own.
        cpu_limit: Seconds of CPU time.
        memory_limit: Bytes, or a size such as "2G".
        env: Changes to the environment. None removes a variable.
        cwd: Its working directory.
        capture_output: If false, the code writes to descriptors 1 and 2, and not to
            sys.stdout and sys.stderr.
        options: Any other of the C API's, such as {"huge-pages": True}.

    Raises:
        LaunchError: It never came up.
    """

    def __init__(self, *, via: str | Iterable[Path] | None = None,
                 connect: str | None = None, key_file: Path | None = None,
                 slurm: bool | str | Iterable[str] = False, deploy: bool = False,
                 executor: Path | None = None, sandbox: bool = False,
                 allow_read: Path | Iterable[Path] | None = None,
                 allow_write: Path | Iterable[Path] | None = None,
                 allow_network: bool = False, allow_processes: bool = False,
                 timeout: float | None = None, cpu_limit: float | None = None,
                 memory_limit: int | str | None = None,
                 env: Mapping[str, str | None] | None = None, cwd: Path | None = None,
                 capture_output: bool = True,
                 options: Mapping[str, object] | None = None) -> None:
        self._number = next(_numbers)
        self._callbacks: list[_callbacks.Callback] = []
        self._running: set[_callbacks.Call] = set()
        self._pointers: dict[tuple[object, str], Address] = {}

        chosen = Options()
        chosen.set_words("via", via)
        chosen.set_words("slurm", slurm)
        chosen.allow("allow-read", allow_read)
        chosen.allow("allow-write", allow_write)
        for name, text in (env or {}).items():
            chosen.set(*(("unset-env", name) if text is None
                         else ("env", f"{name}={text}")))
        rest: dict[str, object] = {
            "connect": connect, "key-file": key_file, "exec": executor,
            "sandbox": bool(sandbox), "allow-network": bool(allow_network),
            "allow-processes": bool(allow_processes), "timeout": timeout,
            "cpu-limit": cpu_limit, "memory-limit": memory_limit, "chdir": cwd,
            "deploy": bool(deploy), "catch-exceptions": True}
        for name, value in (rest | dict(options or {})).items():
            for each in value if isinstance(value, list) else [value]:
                chosen.set(name, each)
        if capture_output:
            self._run(_library.options_set_output, chosen.handle, _output.receive,
                      self._number)
        self._run(_library.options_set_interrupt_check, chosen.handle,
                  _native.CHECK_SIGNALS, None)
        self._handle = Handle("executor", self._run, _library.launch, chosen.handle)
        _executors.add(self)

    def _run(self, function: Callable[..., int | None], *arguments: object) -> None:
        """Most of the library's functions may run constructors, and so callbacks."""
        call = _callbacks.Call(self._running, ())
        try:
            _errors.check(function(*arguments), call.end())
        finally:
            call.end()

    # Code

    def add_object(self, source: Path | Bytes) -> "Module":
        """Adds an object, an archive, a shared library or LLVM IR.

        Give its path or, but for a shared library, its contents. Compile with -fPIC.
        Code is linked when it is first needed, so inputs may come in any order.
        """
        if isinstance(source, bytes | bytearray | memoryview):
            contents = bytes(source)
            return Module(self, "<object>", _library.add_object, None, contents,
                          len(contents))
        path = encode(source, "the path")
        return Module(self, os.fspath(source), _library.add_file, path)

    def add_ir(self, source: str | Bytes | os.PathLike[str]) -> "Module":
        """Compiles LLVM IR or bitcode for the executor's processor, and adds it."""
        if isinstance(source, os.PathLike):
            return self.add_object(source)
        if not isinstance(source, str | bytes | bytearray | memoryview):
            raise TypeError(f"IR must be str or bytes, not {type(source).__name__}")
        contents = source.encode() if isinstance(source, str) else bytes(source)
        return Module(self, "<IR>", _library.add_ir, None, contents, len(contents))

    def add_library(self, name: Path) -> "Module":
        """Adds what dlopen() finds on the executor's machine, such as "libz.so.1"."""
        if isinstance(name, os.PathLike):
            name = os.path.abspath(name)
        return Module(self, name, _library.add_library, encode(name, "the name"))

    def initialize(self, *, timeout: float | None = None) -> None:
        """Runs the constructors that are due, as a lookup or a call otherwise would."""
        self._run(_library.initialize, self._handle, seconds(timeout))

    def lookup(self, name: str) -> Address:
        """Finds a function or a variable, by the name that the linker knows."""
        found = ctypes.c_uint64()
        self._run(_library.lookup, self._handle, encode(name, "the name"),
                  ctypes.byref(found))
        return Address(found.value)

    # Calls

    def function(self, name: str | Address, signature: str) -> Function:
        """Gives a C function, by its name or its address.

        The signature is a C declaration, such as "double(const double *, long)". An
        array is copied to the executor, and back unless its parameter is const.
        """
        text = encode(signature, "the signature")
        if isinstance(name, Address):
            handle = Handle("function", self._run, _library.function_at, self._handle,
                            unsigned(name, "the address"), text)
            return make_function(self, hex(name), handle, signature)
        handle = Handle("function", self._run, _library.function_named, self._handle,
                        encode(name, "unless it is an Address, the name"), text)
        return make_function(self, name, handle, signature)

    def expose(self, name: str, signature: str,
               function: Callable[..., object]) -> Address:
        """Defines a C function that calls a Python one, for code to link against."""
        if not callable(function):
            raise TypeError(f"{type(function).__name__} is not callable")
        parsed = parse_signature(signature)
        return self._expose(encode(name, "the name"), function, Type.at(parsed.address))

    def _expose(self, name: bytes | None, function: Callable[..., object],
                ctype: Type) -> Address:
        callback = _callbacks.Callback(function, ctype, self._handle, self._running)
        self._callbacks.append(callback)
        address = ctypes.c_uint64()
        self._run(_library.expose, self._handle, name, ctype.spelling.encode(),
                  _callbacks.dispatch, callback.number, ctypes.byref(address))
        return Address(address.value)

    def _pointer_to(self, function: Callable[..., object], ctype: Type) -> Address:
        # The code may keep the pointer, so the function lasts as long as the session.
        key = _callbacks.identity(function), ctype.spelling
        if key not in self._pointers:
            self._pointers[key] = self._expose(None, function, ctype)
        return self._pointers[key]

    # Memory

    def array(self, shape: int | Sequence[int],
              dtype: "numpy.typing.DTypeLike" = float) -> "numpy.typing.NDArray[Any]":
        """Gives a numpy array of zeros, in memory that a local executor has too.

        Calls don't copy it, nor any contiguous view of it. A restore leaves it as it
        is, and it stays valid after the executor has gone.
        """
        return shared_array(self, shape, dtype)

    def buffer(self, size: int) -> Buffer:
        """Gives that many zero bytes in the executor. They roll back with a restore."""
        return Buffer(self, size)

    def read(self, address: int, size: int) -> bytes:
        """Copies bytes out of the executor. A bad address crashes it."""
        place = ctypes.create_string_buffer(unsigned(size, "the size"))
        self._run(_library.read, self._handle, unsigned(address, "the address"), place,
                  size)
        return place.raw

    def read_string(self, address: int) -> str:
        """The same, for text that ends at a zero byte."""
        text = Handle("string", self._run, _library.read_string, self._handle,
                      unsigned(address, "the address"))
        return ctypes.string_at(text.address).decode(errors="surrogateescape")

    def write(self, address: int, data: Any) -> None:
        """Copies bytes, or an array's contents, into the executor."""
        contents = bytes(memoryview(data))
        self._run(_library.write, self._handle, unsigned(address, "the address"),
                  contents, len(contents))

    # Surviving and ending

    def checkpoint(self, *, allow_threads: bool = False) -> "Checkpoint":
        """Saves the executor. While the result is held, a crash costs only its call.

        The code's other threads wouldn't survive, so they are an error unless allowed.
        """
        return Checkpoint(self, allow_threads)

    def interrupt(self) -> None:
        """If a call is running, ends the process, as Ctrl-C does."""
        _library.interrupt(self._handle)

    def kill(self) -> None:
        """Ends the session at once, with SIGKILL."""
        _library.kill(self._handle)

    def close(self) -> None:
        """Ends the session, after the code's destructors if no call is running."""
        try:
            self._run(_library.close, self._handle)
        finally:
            _output.finish(self._number)
            self._callbacks.clear()
            self._pointers.clear()

    @property
    def pid(self) -> int | None:
        """The process that runs the code, on its own machine. A restore changes it."""
        return _library.pid(self._handle) or None

    @property
    def state(self) -> Literal["running", "halted", "ended"]:
        """A halted executor takes calls again once a checkpoint has been restored."""
        if not (error := _library.status(self._handle)):
            return "running"
        return "halted" if getattr(_errors.take(error), "halted") else "ended"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<outboard.Executor pid={self.pid} {self.state}>"


class Module:
    """Code that has been added. It stays until remove(), or the end of a `with`."""

    def __init__(self, executor: Executor, name: str, add: Callable[..., int | None],
                 *arguments: object) -> None:
        self._executor, self._name, self._is_removed = executor, name, False
        self._handle = Handle("module", executor._run, add, executor._handle,
                              *arguments)

    def remove(self) -> None:
        """Takes its symbols away, without running its destructors.

        Its Functions raise LinkError from then on, unless it is a shared library.
        """
        if self._executor.state != "ended":
            self._executor._run(_library.module_remove, self._handle)
        self._is_removed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()

    def __repr__(self) -> str:
        return f"<outboard.Module {self._name}{', removed' * self._is_removed}>"


class Checkpoint:
    """An executor as it once was.

    It is dropped by close(), at the end of a `with`, or with this object.
    """

    def __init__(self, executor: Executor, allow_threads: bool) -> None:
        self._executor = executor
        self._handle: Handle | None = Handle(
            "checkpoint", executor._run, _library.checkpoint_take, executor._handle,
            allow_threads)

    def restore(self) -> None:
        """Goes back to its data, with all of today's code. Any number of times."""
        if not (handle := self._handle):
            raise ValueError("the checkpoint has been closed")
        self._executor._run(_library.checkpoint_restore, handle)

    def close(self) -> None:
        """Drops it. If the executor is halted and has no other, that ends it."""
        self._handle = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<outboard.Checkpoint of {self._executor!r}>" if self._handle \
            else "<outboard.Checkpoint, closed>"


_executors = weakref.WeakSet[Executor]()


@atexit.register
def _close_all() -> None:
    """Afterwards, no thread of the library's may start to run Python."""
    _errors.exiting.set()
    _native.stop_freeing()
    for executor in list(_executors):
        _library.close(executor._handle)
