# RUN: %python %s
"""--deploy, through commands that lead to a shell on this machine."""

import hashlib
import os
import shlex
import tempfile
import unittest
from pathlib import Path

import remote
from remote import EXECUTOR, SCRATCH, Run, read_line, scratch_file

BYTES = Path(EXECUTOR).read_bytes()
NAME = "executor-" + hashlib.sha256(BYTES).hexdigest()


class Deploy(unittest.TestCase):
    def setUp(self):
        self.home = Path(tempfile.mkdtemp(dir=SCRATCH)) / "a 'home'"
        self.cache = self.home / ".cache" / "outboard"
        self.copy = self.cache / NAME

    def route(self, **tools):
        """Each tool is replaced by a script, which may go on to the real one."""
        directory = Path(tempfile.mkdtemp(dir=SCRATCH))
        for name, script in tools.items():
            (directory / name).write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n")
            (directory / name).chmod(0o700)
        far = ["env", "-i", f"HOME={self.home}", f"PATH={directory}:/usr/bin:/bin"]
        return ["--deploy", "--connect-timeout=60", "--via=" + shlex.join(far)]

    def runs(self, route):
        Run(self, route, "exit", 9).finish(9, "exited")
        self.assertEqual(list(self.cache.iterdir()), [self.copy])
        self.assertEqual(self.copy.read_bytes(), BYTES)

    def fails(self, route, pattern):
        run = Run(self, route, "exit", 9)
        said = run.stderr.read().decode()
        self.assertEqual(run.wait(), 125, said)
        self.assertRegex(said, pattern)

    def held(self):
        """A run that has begun to copy, and the file whose closing lets it go on."""
        gate = scratch_file()
        os.mkfifo(gate)
        run = Run(self, self.route(head=f'cat {gate}; exec head "$@"'), "exit", 9)
        return run, self.enterContext(gate.open("w"))

    def test_copies_once(self):
        self.runs(self.route())
        self.runs(self.route(head="exit 1"))
        self.assertEqual(self.cache.stat().st_mode & 0o777, 0o700)

    def test_replaces_what_is_not_the_executor(self):
        self.runs(self.route())
        for damaged in (b"", BYTES[:-1], BYTES[:-1] + b"x", b"#!/bin/sh\nexit 3\n"):
            self.copy.write_bytes(damaged)
            self.runs(self.route())
        self.copy.chmod(0o600)
        self.runs(self.route())
        self.copy.unlink()
        self.copy.mkdir()
        self.runs(self.route())

    def test_one_run_overtakes_another(self):
        slow, gate = self.held()
        self.runs(self.route())
        gate.close()
        slow.finish(9, "exited")
        self.assertEqual(list(self.cache.iterdir()), [self.copy])

    def test_a_copy_that_is_cut_short_leaves_nothing(self):
        route = self.route(head="exec head -c 1000")
        self.fails(route, "\n>>> the copy in .* is not whole")
        self.assertEqual(list(self.cache.iterdir()), [])

    def test_the_next_copy_clears_up_after_a_killed_shell(self):
        self.fails(self.route(head="head -c 1000; kill -9 $PPID"), "cannot deploy")
        self.assertFalse(self.copy.exists())
        self.runs(self.route())

    def test_a_stalled_copy_times_out(self):
        route = [*self.route(head="exec sleep 1000"), "--connect-timeout=0.5"]
        self.fails(route, "cannot deploy the executor through .*: it had not finished")
        self.assertFalse(self.copy.exists())

    def test_the_program_gets_all_of_its_input(self):
        run = Run(self, self.route(), "cat")
        run.stdin.write(b"first line\n")
        self.assertEqual(read_line(run.stdout), "first line")

    def test_says_what_is_wrong(self):
        self.fails(self.route(uname="echo riscv64"), "that machine is riscv64, and")
        self.fails([*self.route(), "--exec=/no/such"], "cannot read '/no/such'")
        self.fails([*self.route(), "--exec=" + __file__], "is not an ELF program")
        for settings, said in [("-i", "HOME and XDG_CACHE_HOME are unset"),
                               ("XDG_CACHE_HOME=/dev/null", ">>> mkdir: "),
                               ("PATH=/no/such", ">>> env: .*sh.*No such file")]:
            self.fails(["--deploy", "--via=env " + settings], said)
        self.fails(["--deploy"], "deploy can be used only with via")


remote.main()
