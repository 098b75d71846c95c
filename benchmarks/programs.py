"""Times whole commands: the controller beside llvm-jitlink and native linking."""

import os
import platform
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).parent / "programs"
JUMP, RETURN_ZERO = {"x86_64": ("jmp", "xor %eax, %eax; ret"),
                     "aarch64": ("b", "mov w0, 0; ret")}[platform.machine()]

Command = list[str | Path]
Figures = dict[str, float]


@dataclass
class Bench:
    controller: Path
    scratch: Path
    brief: bool

    def compile(self, source: Path, *flags: str) -> Path:
        target = self.scratch / (source.stem + ".o")
        subprocess.run(["gcc", "-O2", *flags, "-c", source, "-o", target], check=True)
        return target

    def race(self, row: str, rounds: int, **entrants: list[Command]) -> Figures:
        """Each entrant's median time in ns, and under /bytes its peak memory.

        They take turns, so that a change in the machine's speed affects all alike.
        """
        times: dict[str, list[int]] = {name: [] for name in entrants}
        figures: Figures = {f"{row}/{name}/bytes": peak_bytes(commands[0])
                            for name, commands in entrants.items()}
        for _ in range(1 if self.brief else rounds):
            for name, commands in entrants.items():
                start = time.perf_counter_ns()
                for command in commands:
                    run(command)
                times[name].append(time.perf_counter_ns() - start)
        return figures | {f"{row}/{name}": statistics.median(times[name])
                          for name in entrants}


def run(command: Command) -> None:
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    pid = os.posix_spawnp(command[0], tuple(command), os.environ, file_actions=quiet)
    if status := os.waitpid(pid, 0)[1]:
        raise SystemExit(f"failed with wait status {status}: {command[:4]}")


def peak_bytes(command: Command) -> int:
    """Of its largest process. A child of ours would count our own memory too."""
    timed: Command = ["time", "--format=%M", *command]
    done = subprocess.run(timed, capture_output=True, check=True)
    return int(done.stderr.split()[-1]) * 1024


def ask(*command: str) -> str:
    return subprocess.check_output(command, text=True).strip()


def stock(*inputs: str | Path) -> Command:
    tools = Path(ask("llvm-config-22", "--bindir"))
    return [tools / "llvm-jitlink",
            f"--oop-executor={tools / 'llvm-jitlink-executor'}", *inputs]


def hello(bench: Bench) -> Figures:
    program = bench.compile(SOURCES / "hello.c")
    large = bench.compile(SOURCES / "large_bss.c")
    native, spawner = bench.scratch / "hello", bench.scratch / "spawn"
    run(["gcc", program, "-o", native])
    run(["gcc", bench.compile(SOURCES / "spawn.c"), "-o", spawner])
    return bench.race("hello", 101, ours=[[bench.controller, program]],
                      spawned=[[spawner, native]],
                      stock=[stock(program)], bss=[[bench.controller, large]])


def sqlite(bench: Bench) -> Figures:
    inputs: Command = [bench.compile(SOURCES / "query.c"),
                       ask("gcc", "-print-file-name=libsqlite3.a")]
    native = bench.scratch / "query"
    return bench.race(
        "sqlite", 31, ours=[[bench.controller, *inputs]], stock=[stock(*inputs)],
        mold=[["gcc", "-fuse-ld=mold", *inputs, "-lm", "-o", native], [native]])


def optimizer(bench: Bench) -> Figures:
    def llvm(*words: str) -> list[str]:
        return ask("llvm-config-22", "--link-static", *words).split()

    inputs: Command = [
        bench.compile(SOURCES / "optimizer.cpp", "-I", *llvm("--includedir")),
        *llvm("--libfiles", "passes", "irreader"), "-lz", "-lzstd"]
    native = bench.scratch / "optimizer"
    return bench.race(
        "optimizer", 11, ours=[[bench.controller, *inputs]],
        mold=[["g++", "-fuse-ld=mold", *inputs, "-o", native], [native]])


def compute(bench: Bench) -> Figures:
    objects = [bench.compile(SOURCES / name, "-fPIC")
               for name in ("compute_main.c", "compute_step.c")]
    native = bench.scratch / "compute"
    run(["gcc", *objects, "-o", native])
    steps = "1000" if bench.brief else "400000000"
    return bench.race("compute", 15, native=[[native, steps]],
                      ours=[[bench.controller, *objects, "--", steps]])


def assemble(bench: Bench, name: str, lines: list[str]) -> Path:
    source = bench.scratch / f"{name}.s"
    source.write_text("\n".join([*lines, '.section .note.GNU-stack,""\n']))
    return bench.compile(source)


def many_objects(bench: Bench, count: int) -> list[Path]:
    """A chain of calls, with each link in an object of its own."""
    # Renaming in the bytes is far quicker than running the assembler each time.
    template = assemble(bench, "link", [".globl fAAAAAA", f"fAAAAAA: {JUMP} fBBBBBB"])
    image = template.read_bytes()
    objects = [assemble(bench, f"ends{count}", [
        f".globl main, f{count:06}", f"main: {JUMP} f000000",
        f"f{count:06}: {RETURN_ZERO}"])]
    for index in range(count):
        objects.append(bench.scratch / f"link{index}.o")
        objects[-1].write_bytes(image.replace(b"AAAAAA", b"%06d" % index)
                                .replace(b"BBBBBB", b"%06d" % (index + 1)))
    return objects


MAIN = [".globl main", f"main: {RETURN_ZERO}"]


def many_symbols(bench: Bench, count: int) -> list[Path]:
    return [assemble(bench, f"symbols{count}",
                     MAIN + [f".globl f{n}; f{n}: ret" for n in range(count)])]


def many_relocations(bench: Bench, count: int) -> list[Path]:
    return [assemble(bench, f"relocations{count}",
                     MAIN + [".data", f".rept {count}", ".quad main", ".endr"])]


def scaling(bench: Bench) -> Figures:
    figures: Figures = {}
    for row, make, count in (("objects", many_objects, 2_000),
                             ("symbols", many_symbols, 50_000),
                             ("relocations", many_relocations, 200_000)):
        count //= 100 if bench.brief else 1
        figures |= bench.race(
            row, 7, once=[[bench.controller, *make(bench, count)]],
            tenfold=[[bench.controller, *make(bench, 10 * count)]])
    return figures


def measure(bench: Bench) -> Figures:
    return (hello(bench) | sqlite(bench) | optimizer(bench) | compute(bench)
            | scaling(bench))
