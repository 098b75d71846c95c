import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import outboard


def compile_to(target, source, *flags):
    subprocess.run(["g++", "-g", "-fPIC", "-xc++", "-", "-o", target,
                    *(flags or ["-c"])], input=source.encode(), check=True)
    return target


@pytest.fixture(scope="session")
def kernels(tmp_path_factory):
    source = Path(__file__).with_name("kernels.cpp").read_text(encoding="utf-8")
    return compile_to(tmp_path_factory.mktemp("kernels") / "kernels.o", source)


@pytest.fixture
def build(tmp_path):
    return lambda name, *rest: compile_to(tmp_path / name, *rest)


@pytest.fixture
def ex(kernels):
    with outboard.Executor() as executor:
        executor.add_object(kernels)
        yield executor


@pytest.fixture(params=[None, ["env", "A=a 'quoted' word"]], ids=["local", "relay"])
def anywhere(request, kernels):
    with outboard.Executor(via=request.param) as executor:
        executor.add_object(kernels)
        yield executor


@pytest.fixture
def script(kernels):
    """Runs code in an interpreter of its own, which must end cleanly."""
    def run(code):
        start = ("import outboard, os, sys, threading\nex = outboard.Executor()\n"
                 f"ex.add_object({str(kernels)!r})\n")
        done = subprocess.run(
            [sys.executable, "-Wignore::DeprecationWarning", "-c",
             start + textwrap.dedent(code)], capture_output=True, text=True, timeout=60)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout
    return run
