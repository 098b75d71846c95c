# REQUIRES: namespaces
# RUN: %isolated %python %s
"""A server on a second host, which is a network namespace joined by a veth pair."""

import subprocess
import unittest

import remote
from remote import Child, Run, Server, read_line

# Set aside for documentation, and here they exist only in this test's namespaces.
NEAR, FAR = "192.0.2.1", "192.0.2.2"


class TwoHosts(unittest.TestCase):
    def setUp(self):
        host = Child(self, ["unshare", "--net", "sh", "-c", "echo up; exec cat"])
        read_line(host.stdout)
        self.over_there = ["nsenter", "--net", f"--target={host.pid}"]
        self.ip(f"link add near type veth peer name far netns {host.pid}")
        self.addCleanup(self.ip, "link delete near")
        self.ip(f"address add {NEAR}/24 dev near", "link set near up")
        self.ip(
            f"address add {FAR}/24 dev far", "link set far up", prefix=self.over_there
        )
        self.server = Server(self, address=f"{FAR}:0", prefix=self.over_there)

    def ip(self, *commands, prefix=()):
        for command in commands:
            subprocess.run([*prefix, "ip", *command.split()], check=True)

    def test_runs_over_there(self):
        run = Run(self, self.server.route, "cat").finish(0, "exited", data=b"text")
        self.assertEqual(run.output, b"text")
        self.server.logs(f"session 1 from {NEAR}:.* started")

    def test_link_goes_down(self):
        run = Run(self, [*self.server.route, "--heartbeat-timeout=1"], "wait").started()
        self.ip("link set far down", prefix=self.over_there)
        run.finish(
            125, "disconnected", f"lost the connection to {FAR}"
        ).check_nothing_is_left()

    def test_link_comes_back_within_the_timeout(self):
        run = Run(
            self, [*self.server.route, "--heartbeat-timeout=1m"], "echo"
        ).started()
        self.ip("link set far down", prefix=self.over_there)
        run.stdin.write(b"text")
        self.ip("link set far up", prefix=self.over_there)
        self.assertEqual(run.finish(0, "exited").output, b"text")

    def test_host_is_down(self):
        self.ip("link set far down", prefix=self.over_there)
        run = Run(self, [*self.server.route, "--connect-timeout=300ms"], "exit", 0)
        run.finish(125, "launch_error", f".*cannot connect to {FAR}")

    def test_no_such_host(self):
        run = Run(self, ["--connect=node7.invalid:2000"], "exit", 0)
        run.finish(125, "launch_error", ".*cannot find host 'node7.invalid'")

    def test_plain_listen_refuses_the_hosts_own_address(self):
        plain = Child(self, [remote.EXECUTOR, f"listen={NEAR}:2000"])
        self.assertRegex(
            read_line(plain.stderr), f"{NEAR}:2000: it is not a loopback address"
        )


remote.check_is_isolated()
remote.main()
