import re
import subprocess
import sys
from pathlib import Path

import outboard

ROOT = Path(__file__).parents[3]
BUILD = Path(outboard.__file__).parents[2]


def run(*command, **how):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True,
                          **how).stdout


def test_the_wheel_runs_by_itself(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet", "--no-cache-dir"]
    python = tmp_path / "venv/bin/python"
    run(*pip, "wheel", "--no-index", f"--config-settings=build-dir={BUILD}", ROOT,
        cwd=tmp_path)
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    run(*pip, "--python", python, "install", "--no-index", *tmp_path.glob("*.whl"),
        env={})

    maps = run(python, "-c", """if True:
        import outboard
        with outboard.Executor() as ex:
            ex.add_ir("define i32 @two() { ret i32 2 }")
            assert ex.function("two", "int()")() == 2
            for pid in ("self", ex.pid):
                print(open(f"/proc/{pid}/maps").read())
    """, cwd=tmp_path, env={})
    assert re.search(r"venv/.*/outboard-executor\n", maps)
    assert "LLVM" not in maps and f" {BUILD}/" not in maps


def test_the_autotuner():
    assert re.fullmatch(r"""width 1, step 1: \d+ us
width 2, step 2: \d+ us
width 4, step 4: SIGSEGV in dot, line 6
width 4, step 0: hangs
width 4, step 8: wrong answer
width 8, step 8: \d+ us
width 16, step 16: \d+ us
the best is width (1|2|8|16), step \1
""", run(sys.executable, ROOT / "examples/autotune.py"))


def test_the_readme(kernels, tmp_path):
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"),
                        re.DOTALL)
    (tmp_path / "kernel.o").symlink_to(kernels)
    assert run(sys.executable, "-c", code, cwd=tmp_path,
               env={"PYTHONPATH": BUILD / "python"}) == "SIGSEGV 1000.0\n"
