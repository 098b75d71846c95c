"""Runs a command that waits for a debugger, and plays the user at gdb.

$COMMANDS may say what to type, with semicolons between.
"""

import os
import re
import subprocess
import sys

with subprocess.Popen(sys.argv[1:], stderr=subprocess.PIPE, text=True) as host:
    try:
        line = host.stderr.readline()
        waiting = re.search(r"pid (\d+) is waiting for a debugger", line)
        assert waiting, line
        gdb = ["gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off"]
        commands = os.environ.get("COMMANDS", "break triple;continue;backtrace 2")
        for command in [*commands.split(";"), "detach"]:
            gdb += ["-ex", command]
        subprocess.run(gdb + ["-p", waiting[1]], check=True, timeout=120)
        print("status", host.wait(timeout=120))
    finally:
        host.kill()
