"""python_calls.py SCRATCH ROUNDS: times Python's calls, and prints them as JSON."""

import ctypes
import json
import multiprocessing
import statistics
import subprocess
import sys
import timeit
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path

import outboard

SOURCE = b"""
int add(int a, int b) { return a + b; }
double first(const double *values) { return values[0]; }
"""


def serve(pipe: Connection, function: Callable[..., int]) -> None:
    while True:
        pipe.send(function(*pipe.recv()))


def main() -> None:
    library, rounds = Path(sys.argv[1], "add.so"), int(sys.argv[2])
    subprocess.run(["gcc", "-O2", "-shared", "-fPIC", "-xc", "-", "-o", library],
                   input=SOURCE, check=True)
    native = ctypes.CDLL(str(library)).add
    native.argtypes, native.restype = [ctypes.c_int, ctypes.c_int], ctypes.c_int

    # A bare pipe to one worker is the fastest that multiprocessing has.
    near, far = multiprocessing.Pipe()
    multiprocessing.get_context("fork").Process(
        target=serve, args=(far, native), daemon=True).start()

    def in_worker(*arguments: int) -> object:
        near.send(arguments)
        return near.recv()

    with outboard.Executor() as ex, outboard.Executor(capture_output=False) as plain:
        ex.add_object(library)
        plain.add_object(library)
        first = ex.function("first", "double(const double *)")
        entrants: dict[str, tuple[object, object]] = {
            "ours": (ex.function("add", "int(int, int)"), None),
            "uncaptured": (plain.function("add", "int(int, int)"), None),
            "ctypes": (native, None),
            "worker": (in_worker, None),
            "small": (first, ex.array(1)),
            "large": (first, ex.array(2**27))}
        times: dict[str, list[float]] = {name: [] for name in entrants}
        for _ in range(rounds):
            for name, (function, array) in entrants.items():
                timer = timeit.Timer("f(40, 2)" if array is None else "f(array)",
                                     globals={"f": function, "array": array})
                timer.timeit(500)  # Its process has gone to sleep since its last turn.
                times[name].append(timer.timeit(2000) / 2000 * 1e9)
    print(json.dumps({f"python/{name}": statistics.median(values)
                      for name, values in times.items()}))


if __name__ == "__main__":
    main()
