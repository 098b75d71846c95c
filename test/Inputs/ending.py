"""ending.py [--each-transport] [--orphans] CONTROLLER ARGS...

Runs the controller with a report, and prints its output and then one line with
the status and the report. Fails if the report and the message disagree, or if a
process, a pipe's writer or a shared-memory file outlives the controller.
"""

import ctypes
import json
import os
import signal
import subprocess
import sys
import tempfile

PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans():
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def children():
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{pid}/stat") as stat:
                if int(stat.read().rsplit(")")[-1].split()[1]) == os.getpid():
                    found.append(int(pid))
        except OSError:
            pass
    return found


def run(command, expect_orphans):
    before = set(os.listdir("/dev/shm"))
    with tempfile.NamedTemporaryFile("r") as report_file:
        controller = subprocess.Popen(
            [command[0], "--report", report_file.name, *command[1:]],
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        status = controller.wait(timeout=60)
        report = json.load(report_file)

    orphans = children()
    for pid in orphans:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
    assert bool(orphans) == expect_orphans, f"orphans: {orphans}"
    output = controller.stdout.read()
    # Tests of llvm-jitlink, running alongside, make files named jitlink_*.
    assert all(name.startswith("jitlink_")
               for name in set(os.listdir("/dev/shm")) - before)

    assert report["version"] == 1
    if report["message"] is None:
        assert "controller: error" not in output, output
    else:
        assert f"controller: error: {report['message']}\n" in output, output
    keys = ("outcome", "orderly", "exit_code", "signal")
    summary = " ".join(f"{key}={json.dumps(report[key])}" for key in keys)
    frames = [f"frame: {frame['function']} "
              f"{os.path.basename(frame['file'] or '?')}:{frame['line']}"
              for frame in report["backtrace"]]
    return output, f"status={status} {summary}".replace('"', ""), frames


def main():
    command = sys.argv[1:]
    flags = set()
    while command[0].startswith("--"):
        flags.add(command.pop(0))
    adopt_orphans()
    transports = ["auto"]
    # A far executor has no choice of transport.
    if "--each-transport" in flags and "OUTBOARD_GUEST" not in os.environ:
        transports += ["socket", "pipe"]
    runs = [run([command[0], "--transport=" + transport, *command[1:]],
                "--orphans" in flags) for transport in transports]
    assert len({summary for _, summary, _ in runs}) == 1, runs
    output, summary, frames = runs[0]
    print(output + summary, *frames, sep="\n")


if __name__ == "__main__":
    main()
