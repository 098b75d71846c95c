"""What must hold however the executor is reached."""

import os
import random
import signal
import subprocess
from pathlib import Path

from remote import (
    BIN,
    SCRATCH,
    Child,
    Run,
    Watched,
    parent_of,
    read_line,
    read_until,
)

COUNTER = """
static int Count;
int count(void) { return ++Count; }
int crash(void) { return *(volatile int *)0; }
"""


class EveryRoute:
    """Mixed into a test case, which sets `route` to the controller's options."""

    def run_program(self, *arguments, options=(), **process):
        return Run(self, [*self.route, *options], *arguments, **process)

    def test_exit_status_and_no_chatter(self):
        run = self.run_program("exit", 42).finish(42, "exited")
        self.assertEqual((run.output, run.errors), (b"exit 42\n", b""))
        self.assertTrue(run.report["orderly"])
        self.assertGreater(run.report["max_rss_bytes"], 0)

    def test_a_sandbox(self):
        self.run_program("exit", 42, options=["--sandbox"]).finish(42, "exited")
        code = SCRATCH / "forks.o"
        source = b"int fork(); __attribute__((constructor)) void early() { fork(); }"
        subprocess.run(["gcc", "-c", "-xc", "-", "-o", code], input=source, check=True)
        run = self.run_program("exit", 0, options=["--sandbox"], inputs=[code])
        run.finish(159, "violation", ".* forbidden system call: clone")
        self.assertIn("early", run.functions())

    def test_checkpoints_work_and_go_with_a_killed_controller(self):
        code = SCRATCH / "counter.o"
        command = ["gcc", "-c", "-xc", "-", "-o", code]
        subprocess.run(command, input=COUNTER.encode(), check=True)
        steps = "call=count checkpoint=a call=count call=crash branch=a,count"
        steps += " branch=a,crash restore=a call=count pid"
        host = Child(self, [BIN / "jit-driver", *self.route, code, *steps.split()])
        for expected in (
            "count = 1",
            "count = 2",
            "call=crash failed: the session is halted: .* SIGSEGV",
            "count = 2 in a branch",
            "branch=a,crash failed: .* SIGSEGV",
            "count = 2",
        ):
            self.assertRegex(read_line(host.stdout), "^" + expected)
        current = int(read_line(host.stdout).split()[1])
        parked = parent_of(current)
        self.assertEqual(Path(f"/proc/{parked}/comm").read_text(), "outboard-parked\n")
        family = [Watched(pid) for pid in (current, parked, parent_of(parked))]
        host.kill()
        self.assertEqual([each.ends() for each in family], [True] * 3)

    def test_streams_are_binary_clean(self):
        # Several windows' worth, some of which compresses.
        data = (
            random.Random(1).randbytes(2 << 20)
            + bytes(range(256)) * 9000
            + b"\n~.\r\n\x04"
        )
        for compress in ("auto", "zstd", "none"):
            # A job that had to queue behind the last would say so on stderr.
            self.setUp()
            run = self.run_program("tee", options=[f"--compress={compress}"])
            run.finish(0, "exited", data=data)
            for got in (run.output, run.errors):
                if got != data:
                    at = len(os.path.commonprefix([got, data]))
                    self.fail(
                        f"{compress}: {len(got)} of {len(data)} bytes, "
                        f"and at {at} is {got[at:at + 200]}"
                    )

    def test_input_is_not_held_back(self):
        run = self.run_program("echo").started()
        for word in ("one", "two"):
            run.stdin.write(word.encode())
            read_until(run.stdout.fileno(), word)
        run.finish(0, "exited")

    def test_output_and_error_to_one_file_keep_their_order(self):
        run = self.run_program("alternate", 2000, stderr=subprocess.STDOUT).finish(
            0, "exited"
        )
        self.assertEqual(run.output.split(), [b"%d" % line for line in range(2000)])

    def test_crash_has_a_backtrace(self):
        run = self.run_program("crash").started()
        run.finish(128 + signal.SIGSEGV, "signaled", r".*SIGSEGV.* at address 0x10\n")
        self.assertEqual(run.functions()[:2], ["crashHere", "main"])
        self.assertRegex(run.report["backtrace"][0]["file"], r"program\.c$")

    def test_timeout_says_where_and_ends_descendants(self):
        run = self.run_program(
            "spin", options=["--timeout=1", "--kill-after=100ms"]
        ).started()
        run.finish(124, "timed_out", ".*timed out").check_nothing_is_left()
        self.assertIn("spinHere", run.functions())

    def test_signals_are_forwarded_once(self):
        run = self.run_program("signals", process_group=0).started()
        for number in (signal.SIGINT, signal.SIGHUP, signal.SIGUSR1, signal.SIGTERM):
            # To the whole group, as a terminal would: ssh and srun must not get it.
            os.killpg(run.pid, number)
            self.assertEqual(read_line(run.stdout), number.name)
        self.assertEqual(run.finish(7, "exited").output, b"")

    def test_closed_output_gives_sigpipe(self):
        run = self.run_program("flood").started()
        run.stdout.close()
        run.stdout = None
        self.assertEqual(run.finish(128 + signal.SIGPIPE, "signaled").errors, b"")

    def test_killed_controller_leaves_nothing(self):
        run = self.run_program("wait").started()
        run.kill()
        run.check_nothing_is_left()

    def test_process_options_apply_over_there(self):
        options = [
            "--env=GREETING=a b=c",
            "--unset-env=HOME",
            f"--chdir={SCRATCH}",
            "--nice=19",
        ]
        options += ["--memory-limit=1G", f"--cpus={min(os.sched_getaffinity(0))}"]
        run = self.run_program("describe", options=options).finish(0, "exited")
        facts = dict(line.split("=", 1) for line in run.output.decode().splitlines())
        wanted = dict(
            GREETING="a b=c", cwd=str(SCRATCH), nice="19", data=str(1 << 30), cpus="1"
        )
        self.assertEqual({name: facts[name] for name in wanted}, wanted)
        self.assertNotIn("HOME", facts)
