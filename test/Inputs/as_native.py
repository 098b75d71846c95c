"""Runs a program through the controller and natively, and insists that they agree.

    as_native.py CONTROLLER [--with='COMPILER FLAGS']... INPUTS... [-- ARGUMENTS]

INPUTS are the controller's, except that a source file is compiled first, once for
each --with. Output and exit status must equal those of the binary that g++ links
from the same inputs. Both are then printed, once, for FileCheck.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

DEFAULT_COMPILERS = ["gcc", "clang -O2 -fPIC"]
SOURCE_SUFFIXES = (".c", ".cpp", ".s")


def run(command: list[str], directory: str) -> tuple[str, int]:
    done = subprocess.run(
        command, stdout=subprocess.PIPE, text=True, check=False, cwd=directory
    )
    status = done.returncode
    return done.stdout, status if status >= 0 else 128 - status


def compile_sources(compiler: str, inputs: list[str], directory: str) -> list[str]:
    compiled = []
    for name in inputs:
        if name.endswith(SOURCE_SUFFIXES):
            source, name = name, f"{directory}/{Path(name).stem}.o"
            command = [*shlex.split(compiler), "-w", "-c", source, "-o", name]
            subprocess.run(command, check=True)
        compiled.append(name)
    return compiled


def link_natively(inputs: list[str], output: str) -> None:
    command = ["g++", "-rdynamic", "-Wl,--as-needed", "-o", output]
    for name in inputs:
        command.append(f"-Wl,{name}" if name.startswith("--") else name)
        if name.startswith("-L"):
            command.append(f"-Wl,-rpath,{os.path.abspath(name[2:])}")
    subprocess.run(command, check=True)


def main(controller: str, *words: str) -> None:
    split = words.index("--") if "--" in words else len(words)
    options, arguments = words[:split], words[split:][1:]
    compilers = [w.removeprefix("--with=") for w in options if w.startswith("--with=")]
    inputs = [w for w in options if not w.startswith("--with=")]
    if not any(name.endswith(SOURCE_SUFFIXES) for name in inputs):
        compilers = ["prebuilt objects"]

    results = []
    for compiler in compilers or DEFAULT_COMPILERS:
        with tempfile.TemporaryDirectory() as scratch:
            objects = compile_sources(compiler, inputs, scratch)
            link_natively(objects, f"{scratch}/native")
            wanted = run([f"{scratch}/native", *arguments], os.getcwd())
            got = run([controller, *objects, "--", *arguments], os.getcwd())
        if got != wanted:
            sys.exit(f"with {compiler}:\nnative:     {wanted}\ncontroller: {got}")
        results.append(got)
    if len(set(results)) > 1:
        sys.exit(f"the result depends on the compiler: {results}")
    print(f"{results[0][0]}status {results[0][1]}")


if __name__ == "__main__":
    main(*sys.argv[1:])
