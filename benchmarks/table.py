"""table.py BIN [--brief]: runs every benchmark, and prints one table."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import programs
import repl
from programs import Figures

# (work, Outboard's figure, the other's name, the other's figure). Where the other
# has several keys joined by +, their figures are added.
ROWS = [
    ("`callWrapper`, 8 bytes", "call/shm", "stock", "call/stock"),
    ("", "call-floor/ours", "in-process plus ping-pong",
     "call/in-process+call-floor/floor"),
    ("… over a socket", "call/socket", "stock", "call/stock"),
    ("… over pipes", "call/pipe", "stock", "call/stock"),
    ("typed blocking call", "typed-floor/ours", "ping-pong", "typed-floor/floor"),
    ("… with a short string", "string/ours", "a typed call", "string/typed"),
    ("… with a run-time signature", "signature/ours",
     "a typed call", "signature/typed"),
    ("… with 16 MiB `in`", "in/shm", "`memcpy`", "memcpy"),
    ("… with 16 MiB `out`", "out/shm", "`memcpy`", "memcpy"),
    ("call to the controller", "to-controller/shm", "a typed call", "typed/shm"),
    ("a short call, just after a long one began", "behind-long",
     "a futex from idle", "futex"),
    ("2,000 `callWrapperAsync`, each", "pipelined/shm", "stock", "pipelined/stock"),
    ("a call, both on one CPU", "one-cpu/shm", "stock", "one-cpu/stock"),
    ("a call, 8 sessions on two CPUs", "eight-sessions/shm",
     "stock", "eight-sessions/stock"),
    ("`writeBuffers`, 16 MiB", "write/shm", "`memcpy`", "memcpy"),
    ("`readBuffers`, 16 MiB", "read/shm", "in-process", "read/in-process"),
    ("writing 64 MiB of noise to a server", "server/ours", "plain TCP", "server/tcp"),
    ("add, run and remove an object", "cycle/shm", "in-process", "cycle/in-process"),
    ("a cold launch, and a call", "launch/cold", "`/bin/true`", "spawn"),
    ("take from a pool, and call", "launch/pool", "cold launch", "launch/cold"),
    ("a launch in a sandbox", "sandbox-launch/confined",
     "with none", "sandbox-launch/plain"),
    ("… and a typed call", "sandbox-call/confined", "with none", "sandbox-call/plain"),
    ("restore a small executor, and call", "restore", "`/bin/true`", "spawn"),
    ("a crash, its backtrace and the restore", "crash", "`/bin/true`", "spawn"),
    ("checkpoint 1 GiB, with `HugePages`", "large/checkpoint", "`fork`", "large/fork"),
    ("… and be ready again after a crash", "large/recovery",
     "launch and prepare", "large/launch"),
    ("a typed call, with a checkpoint held", "checkpointed-call/held",
     "with none", "checkpointed-call/plain"),
    ("add, run and remove, with one held", "checkpointed-link/held",
     "with none", "checkpointed-link/plain"),
    *((work, f"restore-churn/last{unit}", "the first 1,000",
       f"restore-churn/first{unit}")
      for work, unit in (("the last 1,000 of 10,000 cycles with a restore", ""),
                         ("… memory", "/bytes"),
                         ("… descriptors", "/descriptors/count"),
                         ("… processes", "/processes/count"))),
    ("the REPL, start to exit", "repl-start/ours", "clang-repl", "repl-start/peer"),
    ("… with 200 mixed inputs", "repl-script/ours", "clang-repl", "repl-script/peer"),
    ("… its 1,000th input", "repl-input/old", "the 10th", "repl-input/young"),
    ("… its processes by then", "repl-processes/old/count",
     "after 100", "repl-processes/young/count"),
    ("… what a crash adds", "repl-crash/extra", "a line", "repl-crash/line"),
    ("a Python call, with two numbers", "python/ours", "ctypes", "python/ctypes"),
    ("", "python/ours", "`multiprocessing`", "python/worker"),
    ("… with `capture_output=False`", "python/uncaptured", "ctypes", "python/ctypes"),
    ("… with a shared array of 1 GiB", "python/large", "of 8 bytes", "python/small"),
    ("`controller hello.o`", "hello/ours", "stock", "hello/stock"),
    ("", "hello/ours", "spawning it", "hello/spawned"),
    ("link and run an SQLite query", "sqlite/ours", "stock", "sqlite/stock"),
    ("", "sqlite/ours", "mold, then run", "sqlite/mold"),
    ("link and run LLVM's optimiser", "optimizer/ours",
     "mold, then run", "optimizer/mold"),
    ("reading `libstdc++.a`'s index", "index/ours", "LLVM's Object", "index/llvm"),
    ("… its members' symbols", "members/ours", "LLVM's Object", "members/llvm"),
    ("finding 8 names in `libstdc++.so`", "imports/ours",
     "LLVM's Object", "imports/llvm"),
    ("compute-bound program", "compute/ours", "native", "compute/native"),
    ("1 GiB `.bss`", "hello/bss", "hello", "hello/ours"),
    ("", "hello/bss/bytes", "hello", "hello/ours/bytes"),
    ("adding the last of 40,000 objects", "live/last", "the first", "live/first"),
    ("a throw among them", "live/last-throw", "with one", "live/first-throw"),
    ("controller after 100,000 cycles", "churn/controller-after/bytes",
     "after 10,000", "churn/controller-before/bytes"),
    ("executor after 100,000 cycles", "churn/executor-after/bytes",
     "after 10,000", "churn/executor-before/bytes"),
    *((work, f"{kind}/tenfold{unit}", "a tenth", f"{kind}/once{unit}")
      for kind, title in (("objects", "20,000 objects"),
                          ("symbols", "500,000 symbols"),
                          ("relocations", "2,000,000 relocations"))
      for work, unit in ((f"linking {title}", ""), ("", "/bytes"))),
]


def library_figures(program: Path, brief: bool) -> Figures:
    """Each counter's median over the repetitions. p50 goes by its row's own name."""
    effort = (["--benchmark_min_time=0.001", "--brief"] if brief else
              ["--benchmark_min_time=0.1", "--benchmark_repetitions=5",
               "--benchmark_enable_random_interleaving"])
    output = subprocess.check_output([program, "--benchmark_format=json", *effort])
    samples: dict[str, list[float]] = defaultdict(list)
    for run in json.loads(output)["benchmarks"]:
        if run["run_type"] == "iteration":
            row = run["name"].split("/real_time")[0].split("/iterations")[0]
            for key, value in run.items():
                if key.startswith("@"):
                    samples[f"{row}/{key[1:]}".removesuffix("/p50")].append(value)
    figures = {key: statistics.median(values) for key, values in samples.items()}

    for key in [key for key in figures if key.endswith("/stock-threaded")]:
        stock = key.removesuffix("-threaded")
        faster = min(key, f"{stock}-in-place", key=figures.__getitem__)
        figures[stock] = figures[faster]
        figures[f"{stock}/p99"] = figures[f"{faster}/p99"]
    return figures


def python_figures(package: Path, scratch: Path, brief: bool) -> Figures:
    """In a process of its own, which alone needs the package and numpy."""
    script = Path(__file__).with_name("python_calls.py")
    figures: Figures = json.loads(subprocess.check_output(
        [sys.executable, "-B", script, scratch, "1" if brief else "51"],
        env=os.environ | {"PYTHONPATH": str(package)}))
    return figures


def show(key: str, value: float) -> str:
    if key.endswith("/bytes"):
        return f"{value / 2**20:.1f} MiB"
    if key.endswith("/count"):
        return f"{value:.0f}"
    scale, unit = (1e9, "s") if value >= 1e9 else \
        (1e6, "ms") if value >= 1e6 else (1e3, "µs")
    return f"{value / scale:.3g} {unit}"


def cell(figures: Figures, keys: str) -> tuple[float, str]:
    value = sum(figures[key] for key in keys.split("+"))
    text = show(keys, value)
    is_one_call = keys.startswith(("call/", "typed/", "to-", "one-cpu/"))
    if is_one_call and "+" not in keys:
        text += f" ({show(keys, figures[keys + '/p99'])})"
    return value, text


def main() -> None:
    binaries, brief = Path(sys.argv[1]).resolve(), "--brief" in sys.argv[2:]
    figures = library_figures(binaries / "benchmarks", brief)
    with tempfile.TemporaryDirectory() as scratch:
        bench = programs.Bench(binaries / "controller", Path(scratch), brief)
        figures |= programs.measure(bench) | repl.measure(bench, binaries / "repl")
        figures |= python_figures(binaries.parent / "python", Path(scratch), brief)
    if brief:
        print("A brief run, on smaller inputs: these figures mean nothing.\n")

    print("| Work | Outboard | Beside | Its figure | Ratio |\n" + "| --- " * 5 + "|")
    for work, our_key, other, other_key in ROWS:
        if "-floor/" in our_key and our_key not in figures:
            continue  # It needs two CPUs.
        ours, our_text = cell(figures, our_key)
        theirs, their_text = cell(figures, other_key)
        ratio = (f"{theirs / ours:.1f}× faster" if theirs > 1.1 * ours
                 and not our_key.endswith(("/bytes", "/count"))
                 else f"{ours / theirs:.2f}×")
        print(f"| {work} | {our_text} | {other} | {their_text} | {ratio} |")


if __name__ == "__main__":
    main()
