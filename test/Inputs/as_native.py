"""Runs a program natively, through the controller and in a JIT. They must agree.

    as_native.py BIN [--with='COMPILER FLAGS']... [JIT] INPUTS... [-- ARGUMENTS]

INPUTS are the controller's, except that a source file is compiled first, once for
each --with. Output and exit status must equal those of the binary that g++ links
from the same inputs. Both are then printed, once, for FileCheck.

The first compiler's objects are also run in a sandbox, with any --allow- options.

A JIT gets the inputs one at a time, unless one is an option that only a link line
has. JIT is --jit-says=TEXT where it must give that error in place of the result, or
--no-jit where the program asks about its process, which is not a JIT's to give.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

DEFAULT_COMPILERS = ["gcc", "clang -O2 -fPIC"]
EMULATOR = os.environ["EMULATOR"].split()
OWN_OPTIONS = ("--with=", "--no-jit", "--jit-says=", "--allow-")
SOURCE_SUFFIXES = (".c", ".cpp", ".s")


def run(command: list[str], directory: str) -> tuple[str, int]:
    done = subprocess.run(
        command, stdout=subprocess.PIPE, text=True, check=False, cwd=directory
    )
    status = done.returncode
    return done.stdout, status if status >= 0 else 128 - status


def expect_error(command: list[str], text: str) -> None:
    said = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    if text not in said:
        sys.exit(f"the JIT didn't say {text!r}, but {said!r}")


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


def find_library(name: str, directories: list[str]) -> str:
    files = [name[1:]] if name.startswith(":") else [f"lib{name}.so", f"lib{name}.a"]
    paths = [f"{directory}/{file}" for directory in directories for file in files]
    paths += [run(["g++", f"-print-file-name={f}"], ".")[0].strip() for f in files]
    return next(filter(os.path.exists, paths))


def jit_steps(inputs: list[str]) -> list[str] | None:
    directories = [word[2:] for word in inputs if word.startswith("-L")]
    steps = []
    for word in inputs:
        if word.startswith("-l"):
            word = find_library(word[2:], directories)
        elif word.startswith("-L"):
            continue
        elif word.startswith("-"):
            return None
        verb = {".so": "library=", ".a": "archive="}.get(Path(word).suffix, "")
        steps.append(verb + os.path.abspath(word))
    path = ":".join(map(os.path.abspath, directories))
    return [f"--library-path={path}"] * bool(path) + steps


def sandbox_options(options: list[str]) -> list[str]:
    allowances = [word for word in options if word.startswith("--allow-")]
    variables = [f"--env={name}={value}" for name, value in os.environ.items()]
    return ["--sandbox", *allowances, *variables]


def main(programs: str, *words: str) -> None:
    split = words.index("--") if "--" in words else len(words)
    options, arguments = words[:split], words[split:][1:]
    compilers = [w.removeprefix("--with=") for w in options if w.startswith("--with=")]
    inputs = [w for w in options if not w.startswith(OWN_OPTIONS)]
    if not any(name.endswith(SOURCE_SUFFIXES) for name in inputs):
        compilers = ["prebuilt objects"]

    results = []
    for compiler in compilers or DEFAULT_COMPILERS:
        with tempfile.TemporaryDirectory() as scratch:
            objects = compile_sources(compiler, inputs, scratch)
            link_natively(objects, f"{scratch}/native")
            wanted = run([*EMULATOR, f"{scratch}/native", *arguments], os.getcwd())
            paths = {"controller": [*objects, "--"]}
            if "--no-jit" not in options and (steps := jit_steps(objects)):
                paths["jit-driver"] = [*steps, "run"]
            if said := [w for w in options if w.startswith("--jit-says=")]:
                command = [f"{programs}/jit-driver", *paths.pop("jit-driver")]
                expect_error([*command, *arguments], said[0].partition("=")[2])
            runs = list(paths.items())
            if not results:
                confined = [*sandbox_options(options), *paths["controller"]]
                runs.append(("controller", confined))
            for tool, given in runs:
                got = run([f"{programs}/{tool}", *given, *arguments], os.getcwd())
                if got != wanted:
                    sys.exit(f"with {compiler}:\nnative:     {wanted}\n{tool}: {got}")
        results.append(wanted)
    if len(set(results)) > 1:
        sys.exit(f"the result depends on the compiler: {results}")
    print(f"{results[0][0]}status {results[0][1]}")


if __name__ == "__main__":
    main(*sys.argv[1:])
