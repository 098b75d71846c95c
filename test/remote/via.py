# RUN: %python %s
"""--via, with commands that stay on this machine."""

import os
import select
import shlex
import signal
import socket
import subprocess
import unittest

import remote
from every_route import EveryRoute
from remote import (
    EXECUTOR,
    PATIENCE,
    Run,
    Watched,
    children_of,
    scratch_file,
    status_kilobytes,
)


def via_script(script):
    return ["--via=" + shlex.join(["sh", "-c", script, "sh"])]


class Env(EveryRoute, unittest.TestCase):
    route = ["--via=env"]


class Streams(unittest.TestCase):
    route = ["--via=env"]

    def test_stalled_reader_holds_up_the_program_but_not_the_heartbeats(self):
        blocks = 2048
        run = Run(
            self, [*self.route, "--heartbeat-timeout=1"], "flood", blocks
        ).started()
        before = status_kilobytes(run.pid, "VmHWM")
        self.assertFalse(run.pids[0].ends(within=2))
        self.assertLess(status_kilobytes(run.pid, "VmHWM") - before, 32 << 10)
        self.assertEqual(len(run.finish(0, "exited").output), blocks * 65536)

    def test_outcome_waits_for_the_output(self):
        run = Run(self, self.route, "flood", 8).started()
        run.check_nothing_is_left()
        self.assertFalse(Watched(run.pid).ends(within=2))
        self.assertEqual(len(run.finish(0, "exited").output), 8 * 65536)

    def test_stalled_reader_does_not_hold_up_a_timeout(self):
        run = Run(self, [*self.route, "--timeout=500ms"], "flood").started()
        self.assertEqual(run.wait(PATIENCE), 124)

    def test_stalled_reader_does_not_hold_up_sigterm(self):
        run = Run(self, self.route, "flood").started()
        run.stdout.read(1)
        run.terminate()
        self.assertEqual(run.wait(PATIENCE), 128 + signal.SIGTERM)

    def test_descendant_with_the_streams_does_not_hold_up_the_ending(self):
        run = Run(self, self.route, "abandon").started().finish(3, "exited")
        self.assertFalse(run.pids[1].ends(within=0))

    def test_reader_sees_the_end_when_the_program_closes_its_output(self):
        run = Run(self, self.route, "close")
        self.assertTrue(select.select([run.stdout], [], [], PATIENCE)[0])
        self.assertEqual(run.stdout.read(1), b"")
        run.finish(0, "exited")

    def test_input_that_is_never_read(self):
        with open("/dev/zero") as endless:
            Run(self, self.route, "exit", 0, stdin=endless).finish(0, "exited")

    def test_files_keep_their_positions(self):
        source, sink = scratch_file("skip this"), scratch_file("first ")
        with source.open("rb", 0) as stdin, sink.open("ab") as stdout:
            stdin.read(5)
            Run(self, self.route, "cat", stdin=stdin, stdout=stdout).finish(0, "exited")
        self.assertEqual(sink.read_text(), "first this")

    def test_sockets_and_pipes_stay_blocking(self):
        ours, theirs = socket.socketpair()
        read_end, write_end = os.pipe()
        with ours, theirs, open(read_end, "rb"), open(write_end, "wb", 0) as writer:
            run = Run(self, self.route, "cat", stdin=read_end, stdout=theirs)
            writer.write(b"x")
            self.assertEqual(ours.recv(1), b"x")
            self.assertTrue(
                os.get_blocking(read_end) and os.get_blocking(theirs.fileno())
            )
            writer.close()
            run.finish(0, "exited")

    def test_closed_streams(self):
        Run(self, self.route, "tee", preexec_fn=lambda: os.closerange(0, 2)).finish(
            0, "exited"
        )

    def test_lost_output_is_not_a_success(self):
        with open("/dev/full", "w") as full:
            run = Run(self, self.route, "exit", 0, stdout=full)
        run.finish(125, "disconnected", "cannot write .* output: No space left")


class Failures(unittest.TestCase):
    def fails(self, options, status, message):
        return Run(self, options, "exit", 0).finish(status, "launch_error", message)

    def test_no_such_command(self):
        self.fails(
            ["--via=no-such-ssh node7"], 125, "cannot run 'no-such-ssh': No such file"
        )

    def test_no_executor_there(self):
        self.fails(
            ["--via=env", "--exec=/no/such"],
            127,
            "the executor '/no/such' was not found",
        )

    def test_executor_is_not_executable(self):
        self.fails(
            ["--via=env", f"--exec={scratch_file('')}"], 126, ".* could not be run"
        )

    def test_own_error_is_quoted(self):
        route = via_script("echo 'no route to node7' >&2; exit 255")
        self.fails(route, 125, ".* exited with status 255 .*\n>>> no route to node7\n")

    def test_login_text_is_quoted(self):
        route = via_script('echo Welcome to node7; exec "$@"')
        self.fails(route, 125, '.*got the text "Welcome to node7" .* login script')

    def test_chatter_on_standard_error_is_harmless(self):
        route = via_script('yes chatter | head -c 300000 >&2; exec "$@"')
        self.assertEqual(Run(self, route, "exit", 0).finish(0, "exited").errors, b"")

    def test_command_that_never_answers(self):
        route = [*via_script("echo dialling >&2; sleep 1000"), "--connect-timeout=1"]
        self.fails(
            route, 125, ".*connect timeout of 1s: .* had not answered\n>>> dialling"
        )

    def test_version_mismatch_names_the_older_side(self):
        for versions, older in (("0-0", "executor"), ("98-99", "controller")):
            route = via_script(f"echo outboard-relay {versions}; cat >/dev/null")
            self.fails(route, 125, f".*version mismatch: the {older} is older")

    def test_garbage_after_the_greeting(self):
        route = via_script("echo outboard-relay 1-1; echo garbage; cat >/dev/null")
        Run(self, route, "exit", 0).finish(125, "protocol_error", ".*unknown kind 103")

    def test_far_directory_is_missing(self):
        self.fails(
            ["--via=env", "--chdir=/no/such"], 125, "'env': cannot change to .*/no/such"
        )

    def test_failed_launch_leaves_input_unread(self):
        with scratch_file("input").open() as stdin:
            Run(self, ["--via=env", "--chdir=/no/such"], "cat", stdin=stdin).wait(
                PATIENCE
            )
            self.assertEqual(stdin.read(), "input")

    def test_killed_relay(self):
        run = Run(self, ["--via=env"], "wait").started()
        os.kill(*children_of(run.pid), signal.SIGKILL)
        run.finish(125, "disconnected", "lost the connection to 'env'.* SIGKILL")
        run.check_nothing_is_left()

    def test_frozen_relay(self):
        run = Run(self, ["--via=env", "--heartbeat-timeout=1"], "wait").started()
        os.kill(*children_of(run.pid), signal.SIGSTOP)
        run.finish(
            125, "disconnected", ".*heartbeat timeout of 1s"
        ).check_nothing_is_left()

    def test_frozen_relay_does_not_hold_up_a_timeout(self):
        options = [
            "--via=env",
            "--heartbeat-timeout=1h",
            "--timeout=1",
            "--kill-after=10ms",
        ]
        run = Run(self, options, "wait").started()
        os.kill(*children_of(run.pid), signal.SIGSTOP)
        run.finish(124, "timed_out").check_nothing_is_left()

    def test_relay_without_a_controller(self):
        for text, message in (
            (b"", "closed"),
            (b"ls -l\n", 'greeting, but got "ls -l"'),
        ):
            relay = subprocess.run(
                [EXECUTOR, "--stdio"], input=text, capture_output=True
            )
            self.assertEqual(relay.returncode, 1)
            self.assertRegex(relay.stderr.decode(), "executor: error: .*" + message)


remote.main()
