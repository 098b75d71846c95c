# UNSUPPORTED: guest
# RUN: %python %s %repl 1
"""mixed.py REPL SEED: bad inputs among good ones leave what the good ones give."""

import random
import subprocess
import sys

repl, seed = sys.argv[1:]
dice = random.Random(int(seed))

START = ["unsigned sum = 1, *heap = new unsigned[8]();",
         "int deep(int n) { return deep(n + 1) + 1; }",
         'extern "C" void exit(int), abort();']
names = ["sum"]


def good(number):
    old = dice.choice(names)
    kind = dice.randrange(4)
    if kind == 0:
        names.append(f"v{number}")
        return f"static unsigned v{number} = {old} + {number};"
    if kind == 1:
        names.append(f"f{number}()")
        return (f"inline unsigned f{number}() "
                f"{{ static unsigned n; return ++n + {old}; }}")
    if kind == 2:
        return f"heap[{number} % 8] += {old};"
    return f"sum = sum * 31 + {old};"


def bad(number):
    """Each has effects first, and takes the name that the next good one will."""
    damage = f"unsigned v{number} = ++sum; ++heap[{number} % 8]; {dice.choice(names)};"
    return dice.choice([
        f"{damage} *(volatile int *)0 = 1;",
        f"{damage} deep(0);",
        f"{damage} exit(1);",
        f"{damage} abort();",
        f"{damage} undeclared;",
        f"{damage} double sum;",
        f"{damage} int missing{number}(); missing{number}();",
        f"{damage} _Pragma(\"clang __debug crash\")",
        f"{damage}\n%undo",
    ])


def run(inputs):
    state = [*names, *(f"heap[{index}]" for index in range(8))]
    done = subprocess.run([repl, "--timeout=2"], text=True, capture_output=True,
                          input="\n".join(START + inputs + state), check=True)
    assert len(done.stdout.splitlines()) == len(state), done
    return done


only_good, mixed = [], []
for number in range(80):
    mixed += [bad(number) for _ in range(dice.randrange(3))]
    only_good.append(good(number))
    mixed.append(only_good[-1])
for _ in range(2):
    mixed.insert(dice.randrange(len(mixed)), "for (volatile int on = ++sum | 1; on;);")

expected, actual = run(only_good), run(mixed)
assert expected.stderr == "", expected.stderr
assert actual.stdout == expected.stdout, (actual.stdout, expected.stdout)
for cause in ("SIGSEGV", "stack overflow", "exit(1)", "SIGABRT", "redefinition",
              "undefined symbol", "clang crashed", "timed out"):
    assert cause in actual.stderr, cause
