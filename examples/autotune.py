"""Finds the fastest dot product. Some candidates crash, hang or are wrong.

It needs a C compiler, numpy and tqdm:

    PYTHONPATH=build/python /usr/bin/python3 examples/autotune.py
"""

import subprocess
import tempfile
import timeit
from pathlib import Path

import numpy
import numpy.typing
from tqdm import tqdm  # type: ignore[import]

import outboard

KERNEL = """
double dot(const double *x, const double *y, long count) {
  double sums[WIDTH] = {0}, total = 0;
  for (volatile long left = count; left > 0; left -= STEP)
    for (int lane = 0; lane < WIDTH; ++lane)
      sums[lane] += x[(count - left) * STRIDE + lane] * y[count - left + lane];
  for (int lane = 0; lane < WIDTH; ++lane)
    total += sums[lane];
  return total;
}
"""
# The width, step and stride.
CANDIDATES = [(1, 1, 1), (2, 2, 1), (4, 4, 1 << 44), (4, 0, 1), (4, 8, 1), (8, 8, 1),
              (16, 16, 1)]

Array = numpy.typing.NDArray[numpy.float64]


def compile_kernel(width: int, step: int, stride: int) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        target = Path(scratch, "kernel.o")
        subprocess.run(["cc", "-O2", "-g", "-fPIC", "-c", "-xc", "-", "-o", target,
                        f"-DWIDTH={width}", f"-DSTEP={step}", f"-DSTRIDE={stride}L"],
                       input=KERNEL, text=True, check=True)
        return target.read_bytes()


def measure(dot: outboard.Function, x: Array, y: Array) -> float | None:
    """Its best time in seconds, or None if its answer is wrong."""
    if not numpy.isclose(dot(x, y, len(x), timeout=2.0), x @ y):
        return None
    return min(timeit.repeat(lambda: dot(x, y, len(x), timeout=2.0), number=1))


def main() -> None:
    times: dict[str, float] = {}
    with outboard.Executor() as ex:
        x, y = ex.array(1 << 18), ex.array(1 << 18)
        x[:], y[:] = numpy.random.default_rng(1).random((2, len(x)))
        clean = ex.checkpoint()

        for width, step, stride in tqdm(CANDIDATES, unit="kernel"):
            name = f"width {width}, step {step}"
            with ex.add_object(compile_kernel(width, step, stride)):
                dot = ex.function("dot", "double(const double *, const double *, long)")
                try:
                    if time := measure(dot, x, y):
                        times[name] = time
                    verdict = f"{time * 1e6:.0f} us" if time else "wrong answer"
                except outboard.Crashed as crash:
                    place = crash.backtrace[0]
                    verdict = f"{crash.signal} in {place.function}, line {place.line}"
                except outboard.TimedOut:
                    verdict = "hangs"
            clean.restore()
            tqdm.write(f"{name}: {verdict}")
    print("the best is", min(times, key=times.__getitem__))


if __name__ == "__main__":
    main()
