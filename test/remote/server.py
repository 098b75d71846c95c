# RUN: %python %s
"""executor --listen and controller --connect."""

import os
import signal
import socket
import subprocess
import unittest

import remote
from every_route import EveryRoute
from remote import EXECUTOR, PATIENCE, Run, Server, children_of


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


class Connect(EveryRoute, unittest.TestCase):
    def setUp(self):
        self.route = Server(self).route


class Sessions(unittest.TestCase):
    def test_host_name(self):
        Run(self, Server(self, address="localhost:0").route, "exit", 1).finish(
            1, "exited"
        )

    @unittest.skipUnless(has_ipv6(), "this machine has no ::1")
    def test_ipv6(self):
        Run(self, Server(self, address="[::1]:0").route, "exit", 1).finish(1, "exited")

    def test_crash_ends_only_its_own_session_and_is_logged(self):
        server = Server(self)
        other = Run(self, server.route, "echo").started()
        server.logs(r"session 1 from 127\.0\.0\.1:\d+ started")
        Run(self, server.route, "crash").finish(139, "signaled")
        server.logs(r"session 2 from .* ended after .*: killed by SIGSEGV")
        self.assertEqual(other.finish(0, "exited", data=b"alive").output, b"alive")
        server.logs(r"session 1 from .* ended after .*: exited with status 0")

    def test_program_gets_the_servers_environment_but_not_its_ignored_signals(self):
        server = Server(
            self,
            env=os.environ | {"SIDE": "server"},
            cwd="/usr",
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),
        )
        run = Run(
            self, server.route, "describe", env=os.environ | {"SIDE": "controller"}
        )
        lines = set(run.finish(0, "exited").output.decode().splitlines())
        self.assertLessEqual({"SIDE=server", "cwd=/usr", "ignores_sigint=0"}, lines)

    def test_max_sessions(self):
        server = Server(self, "--max-sessions=1")
        first = Run(self, server.route, "echo").started()
        refused = Run(self, server.route, "exit", 0)
        refused.finish(
            125, "launch_error", f"{server.address}: .* full.* --max-sessions=1"
        )
        server.logs("session 2 .* refused: .*")
        first.finish(0, "exited")
        # The place is free by the time that a controller has its outcome.
        for _ in range(10):
            Run(self, server.route, "exit", 0).finish(0, "exited")

    def test_session_timeout(self):
        run = Run(self, Server(self, "--session-timeout=1").route, "spin").started()
        run.finish(124, "timed_out", ".* timed out after 1s.*--session-timeout")
        run.check_nothing_is_left()
        self.assertIn("spinHere", run.functions())

    def test_sigterm_and_restart(self):
        server = Server(self)
        run = Run(self, server.route, "wait").started()
        server.terminate()
        self.assertEqual(server.wait(PATIENCE), 0)
        self.assertTrue(all(each.ends(within=0) for each in run.pids))
        run.finish(125, "disconnected", f"{server.address}: the server has stopped")
        Run(self, Server(self, address=server.address).route, "exit", 0).finish(
            0, "exited"
        )

    def test_killed_server(self):
        server = Server(self)
        run = Run(self, server.route, "wait").started()
        server.kill()
        server.wait()
        Server(self, address=server.address)
        run.finish(125, "disconnected", server.address).check_nothing_is_left()

    def test_killed_relay(self):
        server = Server(self)
        run = Run(self, server.route, "wait").started()
        os.kill(*children_of(server.pid), signal.SIGKILL)
        run.finish(125, "disconnected", "lost the connection").check_nothing_is_left()
        server.logs("session 1 .*: its relay was killed by SIGKILL")

    def test_closed_log_does_not_stop_the_server(self):
        server = Server(self)
        server.stderr.close()
        for _ in range(2):
            Run(self, server.route, "exit", 0).finish(0, "exited")


class Mistakes(unittest.TestCase):
    def refuses(self, arguments, message):
        done = subprocess.run(
            [EXECUTOR, *arguments], capture_output=True, timeout=PATIENCE
        )
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr.decode(), "executor: error: .*" + message)

    def test_usage(self):
        self.refuses(["--listen=2000"], "'2000' is not HOST:PORT")
        self.refuses(["--listen=::1:2000"], "brackets")
        self.refuses(["--listen=localhost:65536"], "up to 65535")
        self.refuses(["--listen=localhost:0", "--max-sessions=0"], "above zero")
        self.refuses(["--listen=localhost:0", "--stdio"], "only one")
        self.refuses(["--stdio", "--session-timeout=1"], "need --listen")

    def test_plain_listen_is_for_loopback_only(self):
        for address in ("0.0.0.0:0", "[::]:0"):
            self.refuses(
                [f"listen={address}"], "not a loopback address.* no authentication"
            )

    def test_port_is_taken(self):
        self.refuses([f"--listen={Server(self).address}"], "Address already in use")

    def test_nobody_listens(self):
        Server(self)  # Makes the key.
        with socket.socket() as reserved:
            reserved.bind(("127.0.0.1", 0))
            address = "%s:%d" % reserved.getsockname()
            run = Run(self, [f"--connect={address}"], "exit", 0)
            run.finish(
                125, "launch_error", f"cannot connect to {address}: Connection refused"
            )

    def test_server_that_never_answers(self):
        Server(self)
        with socket.create_server(("127.0.0.1", 0)) as mute:
            options = [
                "--connect=%s:%d" % mute.getsockname(),
                "--connect-timeout=300ms",
            ]
            Run(self, options, "exit", 0).finish(
                125, "launch_error", ".*connect timeout of 300ms"
            )


remote.main()
