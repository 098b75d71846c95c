"""What the tests of far executors share."""

import functools
import json
import os
import re
import select
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BIN = Path(os.environ["OUTBOARD_BIN"])
CONTROLLER, EXECUTOR = str(BIN / "controller"), str(BIN / "executor")
INPUTS = Path(__file__).parent
# Only a failing test waits this long.
PATIENCE = 60

_scratch = tempfile.TemporaryDirectory()
SCRATCH = Path(_scratch.name)
os.environ["XDG_CONFIG_HOME"] = str(SCRATCH / "config")
# lit ignores it, and children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def main():
    """Runs the calling file's tests, of which there must be some."""
    result = unittest.main(exit=False, verbosity=2).result
    sys.exit(not (result.wasSuccessful() and result.testsRun))


def check_is_isolated():
    """For whoever is about to change mounts, the host name or the network."""
    assert os.environ.get("ISOLATED"), "run this through lit, which gives it namespaces"


def replace_etc(**files):
    """Mounts a copy of /etc, with those files changed. A mount on a single file would
    vanish when anything else on the machine replaced that file, as apt does."""
    check_is_isolated()
    subprocess.run(["cp", "-a", "/etc", SCRATCH], check=True)
    for name, text in files.items():
        (SCRATCH / "etc" / name).unlink(missing_ok=True)
        (SCRATCH / "etc" / name).write_text(text)
    subprocess.run(["mount", "--bind", SCRATCH / "etc", "/etc"], check=True)


@functools.cache
def program():
    path = SCRATCH / "program.o"
    subprocess.run(["gcc", "-g", "-c", INPUTS / "program.c", "-o", path], check=True)
    return str(path)


def scratch_file(text=None, mode=0o600):
    """A new path, which exists only if it is given some text."""
    path = Path(tempfile.mkdtemp(dir=SCRATCH)) / "file"
    if text is not None:
        path.write_text(text)
        path.chmod(mode)
    return path


def read_until(fd, pattern):
    """Reads no further than the first match, which it returns."""
    seen = b""
    while not (found := re.search(pattern.encode(), seen)):
        assert select.select([fd], [], [], PATIENCE)[0], f"no {pattern!r} in {seen!r}"
        byte = os.read(fd, 1)
        assert byte, f"the stream ended with no {pattern!r} in {seen!r}"
        seen += byte
    start = found.start()
    return re.search(pattern, seen[start:].decode())


def read_line(stream):
    return read_until(stream.fileno(), r"(.*)\n")[1]


def children_of(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for each in lists for child in each.read_text().split()]


def parent_of(pid):
    return int(re.search(r"PPid:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def status_kilobytes(pid, field):
    return int(
        re.search(field + r":\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]
    )


class Watched:
    """A process that isn't a child of this one."""

    def __init__(self, pid):
        self.pid = pid
        try:
            self.fd = os.pidfd_open(pid)
        except ProcessLookupError:
            self.fd = None

    def __del__(self):
        if self.fd is not None:
            os.close(self.fd)

    def ends(self, within=PATIENCE):
        return self.fd is None or bool(select.select([self.fd], [], [], within)[0])

    def kill(self, number=signal.SIGKILL):
        if not self.ends(within=0):
            signal.pidfd_send_signal(self.fd, number)


class Child(subprocess.Popen):
    """Unbuffered, with pipes by default, and killed when its test ends."""

    def __init__(self, test, command, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        super().__init__(command, bufsize=0, **(pipes | options))
        test.addCleanup(self.__exit__, None, None, None)
        test.addCleanup(self.kill)


class Run(Child):
    """The controller, running Inputs/program.c."""

    def __init__(self, test, options, *arguments, inputs=(), **process):
        self.test, self.report_path = test, scratch_file()
        command = [
            CONTROLLER,
            f"--report={self.report_path}",
            *options,
            program(),
            *inputs,
        ]
        super().__init__(test, [*command, "--", *map(str, arguments)], **process)

    def started(self):
        """Waits for the program's first line."""
        self.pids = [Watched(int(pid)) for pid in read_line(self.stdout).split()]
        for each in self.pids:
            self.test.addCleanup(each.kill)
        return self

    def finish(self, status, outcome, message=None, data=None):
        """Checks the ending. The message is a pattern."""
        self.output, self.errors = self.communicate(data, timeout=PATIENCE)
        said = (self.errors or b"")[-2000:].decode(errors="replace")
        self.test.assertEqual(self.returncode, status, said)
        self.report = json.loads(self.report_path.read_text())
        self.test.assertEqual(self.report["outcome"], outcome, said)
        if message:
            self.test.assertRegex(said, "controller: error: " + message)
        return self

    def check_nothing_is_left(self):
        for each in self.pids:
            self.test.assertTrue(each.ends(), f"process {each.pid} lives on")

    def functions(self):
        return [frame["function"] for frame in self.report["backtrace"]]


class Server(Child):
    def __init__(self, test, *options, address="127.0.0.1:0", prefix=(), **process):
        super().__init__(
            test, [*prefix, EXECUTOR, f"--listen={address}", *options], **process
        )
        self.address, port = self.logs(r"\Alistening on (.*:(\d+))").groups()
        self.port = int(port)
        self.route = [f"--connect={self.address}"]

    def logs(self, pattern):
        return read_until(self.stderr.fileno(), pattern + "\n")
