"""mutate_debug_info.py COUNT SEED OBJECT... -- COMMAND...

Damages the debug information of objects whose `main` crashes, and runs COMMAND
on each, with {} for its name. Under a cap on memory and time, the command must
still give a backtrace, mostly through the function `fall`, or refuse the object.
"""

import collections
import os
import random
import resource
import struct
import subprocess
import sys

EXTREMES = [0, 1, 0x7F, 0x80, 0xFF, 0x7FFFFFFF, 0xFFFFFFF0, 0xFFFFFFFF]


def debug_sections(data):
    (table,) = struct.unpack_from("<Q", data, 0x28)
    count, names = struct.unpack_from("<HH", data, 0x3C)
    headers = [struct.unpack_from("<I20xQQ", data, table + 64 * i)
               for i in range(count)]
    for name, offset, size in headers:
        name += headers[names][1]
        if size > 4 and data.startswith((b".debug", b".rela.debug"), name):
            yield offset, size


def mutate(data, choose):
    damaged = bytearray(data)
    for _ in range(choose.choice([1, 1, 2, 4, 16])):
        offset, size = choose.choice(list(debug_sections(data)))
        # Headers hold the counts and the lengths.
        at = offset + choose.randrange(choose.choice([size, min(size, 48)]) - 3)
        how = choose.randrange(3)
        if how == 0:
            damaged[at] ^= 1 << choose.randrange(8)
        elif how == 1:
            damaged[at] = choose.randrange(256)
        else:
            struct.pack_into("<I", damaged, at, choose.choice(EXTREMES))
    return damaged


def cap_memory():
    # A sanitizer's shadow memory would count.
    if "ASAN_OPTIONS" not in os.environ:
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))


def main():
    count, seed, *words = sys.argv[1:]
    split = words.index("--")
    originals = [open(path, "rb").read() for path in words[:split]]
    path = f"mutant-{seed}.o"
    command = [word.replace("{}", path) for word in words[split + 1:]]
    totals = collections.Counter()
    for number in range(int(count)):
        with open(path, "wb") as mutant:
            mutant.write(mutate(originals[number % len(originals)],
                                random.Random(f"{seed} {number}")))
        run = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                             timeout=60, preexec_fn=cap_memory)
        said = run.stdout.decode(errors="replace")
        crashed = "killed by SIGSEGV" in said and "#0" in said
        refused = path in said and not crashed
        assert run.returncode in (0, 125, 139) and (crashed or refused) \
            and len(said) < 1 << 20, f"mutant {number}: {run.returncode}: {said[:2000]}"
        totals["named" if crashed and "fall" in said else
               "misnamed" if crashed else "refused"] += 1
    print(dict(totals))
    # Otherwise the damage isn't reaching the symbolizer.
    assert totals["named"] > int(count) / 2


if __name__ == "__main__":
    main()
