"""Times the REPL: beside clang-repl, late in a long session, and through crashes."""

import statistics
import subprocess
import time
from pathlib import Path

from programs import Bench, Figures, ask


def mixed_script(count: int) -> str:
    lines = [f"#include <{name}>" for name in ("cstdio", "map", "string", "vector")]
    lines.append("std::vector<int> numbers; std::map<std::string, int> names;")
    kinds = ["int v{n} = {n};",
             "int f{n}(int x) {{ return x * v{n} + 1; }}",
             "f{n}(v{n})",
             "struct S{n} {{ int a, b; int sum() const {{ return a + b; }} }};",
             "numbers.push_back(S{n}{{1, 2}}.sum());",
             "names[std::to_string({n})] = numbers.back();",
             "for (int i = 0; i < 100; ++i) v{n} += f{n}(i) % 7;",
             'std::printf("%d\\n", v{n});']
    lines += [kinds[index % len(kinds)].format(n=index // len(kinds))
              for index in range(count - len(lines))]
    return "\n".join(lines) + "\n"


def scripts(bench: Bench, repl: Path) -> Figures:
    peer = Path(ask("llvm-config-22", "--bindir")) / "clang-repl"
    figures: Figures = {}
    for row, script, rounds in (("repl-start", "", 31),
                                ("repl-script", mixed_script(200), 5)):
        times: dict[str, list[int]] = {"ours": [], "peer": []}
        for _ in range(1 if bench.brief else rounds):
            for name, program in (("ours", repl), ("peer", peer)):
                start = time.perf_counter_ns()
                done = subprocess.run([program], input=script, text=True,
                                      capture_output=True, check=True)
                times[name].append(time.perf_counter_ns() - start)
                if "error" in done.stderr:
                    raise SystemExit(done.stderr[:1000])
        figures |= {f"{row}/{name}": statistics.median(values)
                    for name, values in times.items()}
    return figures


def descendants(pid: int) -> int:
    try:
        children = [int(child) for task in Path(f"/proc/{pid}/task").iterdir()
                    for child in (task / "children").read_text().split()]
    except (FileNotFoundError, ProcessLookupError):
        return 0  # The oldest checkpoint is on its way out.
    return sum(1 + descendants(child) for child in children)


class Session:
    def __init__(self, repl: Path) -> None:
        self.process = subprocess.Popen(
            [repl], text=True, bufsize=1, stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.inputs = 0

    def time(self, line: str, last_output: str = "(int)") -> int:
        assert self.process.stdin and self.process.stdout
        start = time.perf_counter_ns()
        print(line, file=self.process.stdin)
        if not any(last_output in output for output in self.process.stdout):
            raise SystemExit(f"the REPL ended at: {line}")
        return time.perf_counter_ns() - start

    def step(self) -> int:
        self.inputs += 1
        return self.time(f"int v{self.inputs} = 1; v{self.inputs} + 1")


def sessions(bench: Bench, repl: Path) -> Figures:
    young, old = Session(repl), Session(repl)
    for session, inputs in ((young, 5), (old, 25 if bench.brief else 995)):
        for _ in range(inputs):
            session.step()
    steps = [(young.step(), old.step()) for _ in range(11)]

    young.time("int *null = nullptr, *valid = &v1; 0")
    # The compiler is a fresh fork after a crash, so the next line pays for it too.
    recoveries = []
    for _ in range(2 if bench.brief else 21):
        crash = young.time("*null + 1", "<top level>") + young.time("*valid + 1")
        plain = young.time("*valid + 1") + young.time("*valid + 1")
        recoveries.append((crash - plain, plain // 2))
    for session in (young, old):
        session.step()
    figures: Figures = {"repl-processes/young/count": descendants(young.process.pid),
                        "repl-processes/old/count": descendants(old.process.pid)}
    for keys, pairs in ((("repl-input/young", "repl-input/old"), steps),
                        (("repl-crash/extra", "repl-crash/line"), recoveries)):
        figures |= zip(keys, map(statistics.median, zip(*pairs)))
    for session in (young, old):
        session.process.communicate()
    return figures


def measure(bench: Bench, repl: Path) -> Figures:
    return scripts(bench, repl) | sessions(bench, repl)
