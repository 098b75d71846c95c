#!/usr/bin/env python3
"""Links and runs SQLite over a connection with added delay, against llvm-jitlink.

Both go through one proxy on loopback, which also counts round trips and bytes. Each
run's output is checked against the native program's.

The controller is timed from its start to its exit. llvm-jitlink never exits from a
session on a socket, so it is timed only until its executor has printed the output,
which spares it the way back.
"""

import argparse
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

SOURCE = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(SOURCE / "utils"))
from link_proxy import DOWN, UP, LinkProxy  # noqa: E402

Command = list[str | Path]


class Workload(NamedTuple):
    inputs: Command
    output: str
    round_trip_seconds: float
    bits_per_second: float

    def link_to(self, port: int) -> LinkProxy:
        return LinkProxy(port, self.round_trip_seconds, self.bits_per_second)


class Measure(NamedTuple):
    seconds: float
    round_trips: int
    bytes_sent: int
    bytes_received: int


def ask(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def gcc_file(name: str) -> str:
    return ask("gcc", f"-print-file-name={name}").strip()


@contextmanager
def running(
    command: Command, errors: int | None = None
) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=errors,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def conclude(work: Workload, output: str, began: float, link: LinkProxy) -> Measure:
    seconds = time.monotonic() - began
    if output != work.output:
        sys.exit(f"the program printed {output!r}, and not {work.output!r}")
    return Measure(
        seconds, link.round_trips, len(link.carried[UP]), len(link.carried[DOWN])
    )


def run_outboard(bin_dir: Path, key: Path, compress: str, work: Workload) -> Measure:
    serve: Command = [bin_dir / "executor", "--listen=127.0.0.1:0", f"--key-file={key}"]
    with running(serve, errors=subprocess.PIPE) as server:
        assert server.stderr
        port = int(server.stderr.readline().rpartition(":")[2])
        with work.link_to(port) as link:
            options = [f"--connect=127.0.0.1:{link.port}", f"--key-file={key}"]
            options.append(f"--compress={compress}")
            began = time.monotonic()
            with running(
                [bin_dir / "controller", *options, *work.inputs]
            ) as controller:
                return conclude(work, controller.communicate()[0], began, link)


def run_stock(tools: Path, options: Command, work: Workload) -> Measure:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with running(
        [tools / "llvm-jitlink-executor", f"listen=127.0.0.1:{port}"]
    ) as server:
        # It says nothing when it is ready, and takes only one connection.
        while f":{port:04X} 00000000:0000 0A" not in Path("/proc/net/tcp").read_text():
            assert server.poll() is None
            time.sleep(0.01)
        with work.link_to(port) as link:
            connect = f"--oop-executor-connect=127.0.0.1:{link.port}"
            inputs = [*work.inputs, gcc_file("libc_nonshared.a"), gcc_file("libgcc.a")]
            began = time.monotonic()
            with running([tools / "llvm-jitlink", connect, *options, *inputs]):
                assert server.stdout
                return conclude(work, server.stdout.read(len(work.output)), began, link)


def print_row(name: str, runs: list[Measure]) -> None:
    times = [run.seconds * 1000 for run in runs]
    trips = statistics.median_low(run.round_trips for run in runs)
    sent = statistics.median_low(run.bytes_sent for run in runs)
    received = statistics.median_low(run.bytes_received for run in runs)
    print(
        f"| `{name}` | {statistics.median(times):,.0f} ms"
        f" ({min(times):,.0f} to {max(times):,.0f}) | {trips}"
        f" | {sent / 1000:,.0f} kB | {received / 1000:,.1f} kB |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=SOURCE / "build" / "bin")
    parser.add_argument("--delay", type=float, default=20, help="ms for a round trip")
    parser.add_argument("--mbit", type=float, default="inf", help="Mbit/s each way")
    parser.add_argument("--runs", type=int, default=9)
    options = parser.parse_args()
    tools = Path(ask("llvm-config-22", "--bindir").strip())
    runtime = next(tools.parent.glob("lib/clang/*/lib/**/liborc_rt*.a"))

    with tempfile.TemporaryDirectory() as directory:
        key, query, native = (
            Path(directory, name) for name in ("key", "query.o", "native")
        )
        ask("gcc", "-O2", "-c", SOURCE / "benchmarks/Inputs/query.c", "-o", query)
        inputs: Command = [query, gcc_file("libsqlite3.a")]
        ask("gcc", *inputs, "-lm", "-o", native)
        work = Workload(inputs, ask(native), options.delay / 1000, options.mbit * 1e6)

        outboard = partial(run_outboard, options.bin, key)
        contenders: dict[str, Callable[[Workload], Measure]] = {
            "controller --compress=zstd": partial(outboard, "zstd"),
            "controller --compress=none": partial(outboard, "none"),
            "llvm-jitlink": partial(run_stock, tools, []),
            "llvm-jitlink --orc-runtime": partial(
                run_stock, tools, [f"--orc-runtime={runtime}"]
            ),
        }
        print("| | Time (range) | Round trips | Sent | Received |")
        print("| --- | ---: | ---: | ---: | ---: |")
        for name, run in contenders.items():
            print_row(name, [run(work) for _ in range(options.runs)])


if __name__ == "__main__":
    main()
