# REQUIRES: sshd
# RUN: %{isolated_if_root} %python %s
"""--via=ssh, against OpenSSH's server."""

import os
import shutil
import signal
import socket
import subprocess
import unittest
from pathlib import Path

import remote
from daemon import start_daemon
from every_route import EveryRoute
from link_proxy import LinkProxy
from remote import SCRATCH, Run, children_of
from terminal import Terminal

PASSPHRASE = "open sesame"


def prepare_for_root():
    """As root, sshd wants a user and a directory to confine itself to."""
    remote.replace_etc(
        passwd=f"root::0:0::{SCRATCH}:/bin/sh\n"
        "sshd:x:65534:65534::/run/sshd:/bin/false\n"
    )
    for command in (
        ["ip", "link", "set", "lo", "up"],
        ["mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", "/run"],
        # It would record its logins.
        ["mount", "-t", "tmpfs", "tmpfs", "/var/log"],
    ):
        subprocess.run(command, check=True)
    Path("/run/sshd").mkdir()


def start_sshd():
    for name, phrase in (
        ("host", ""),
        ("user", ""),
        ("noisy", ""),
        ("locked", PASSPHRASE),
        ("stranger", ""),
    ):
        command = [
            "ssh-keygen",
            "-q",
            "-a1",
            "-t",
            "ed25519",
            "-N",
            phrase,
            "-f",
            SCRATCH / name,
        ]
        subprocess.run(command, check=True)
    public = {path.stem: path.read_text() for path in SCRATCH.glob("*.pub")}
    login_script = 'command="echo You have mail.; exec $SSH_ORIGINAL_COMMAND" '
    (SCRATCH / "authorized").write_text(
        public["user"] + public["locked"] + login_script + public["noisy"]
    )
    (SCRATCH / "known").write_text("* " + public["host"])

    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    settings = [
        f"ListenAddress=127.0.0.1:{port}",
        f"HostKey={SCRATCH}/host",
        "PidFile=none",
    ]
    settings += [
        f"AuthorizedKeysFile={SCRATCH}/authorized",
        "StrictModes=no",
        "UsePAM=no",
    ]
    settings += ["PasswordAuthentication=no", "KbdInteractiveAuthentication=no"]
    sshd = Path(shutil.which("sshd"))
    # From OpenSSH 9.8 it has helpers, which it looks for where they are installed.
    for helper in sshd.parent.parent.glob("lib/openssh/sshd-*"):
        settings.append(f"{helper.name.replace('-', '')}Path={helper}")
    command = [
        sshd,
        "-D",
        "-e",
        "-f/dev/null",
        *(f"-o{s}" for s in settings),
    ]
    start_daemon(command, ready="Server listening on")
    return port


def ssh(key="user", port=None, host="127.0.0.1", more=""):
    # The default key exchange takes longer than all the rest.
    settings = f"-oUserKnownHostsFile={SCRATCH}/known -oKexAlgorithms=curve25519-sha256"
    settings += " -oIdentitiesOnly=yes -oIdentityAgent=none"
    return [
        "--via=ssh -F/dev/null"
        f" {settings} -i{SCRATCH}/{key} -p{port or PORT} {more} {host}"
    ]


if os.geteuid() == 0:
    prepare_for_root()
PORT = start_sshd()


class Ssh(EveryRoute, unittest.TestCase):
    route = ssh()

    def fails(self, options, status, message, **process):
        Run(self, options, "exit", 0, **process).finish(status, "launch_error", message)

    def test_connection_refused(self):
        with socket.socket() as reserved:
            reserved.bind(("127.0.0.1", 0))
            route = ssh(port=reserved.getsockname()[1])
            self.fails(route, 125, ".* status 255 .*\n>>> ssh: .* Connection refused")

    def test_login_refused(self):
        self.fails(ssh("stranger"), 125, ".*\n>>> .*Permission denied")

    def test_no_executor_there(self):
        self.fails(
            [*ssh(), "--exec=/no/such"], 127, ".*'/no/such' was not found .* --exec"
        )

    def test_deploy_asks_for_the_passphrase_once(self):
        cache = SCRATCH / "deployed"
        route = ssh("locked")
        route[0] += f" env XDG_CACHE_HOME={cache}"
        terminal = Terminal(self)
        run = Run(self, [*route, "--deploy"], "exit", 9, **terminal.options)
        terminal.shows("Enter passphrase.*: ")
        terminal.type(PASSPHRASE + "\n")
        run.finish(9, "exited")
        self.assertEqual(len(list(cache.glob("outboard/executor-*"))), 1)

    def test_login_script_prints_text(self):
        self.fails(ssh("noisy"), 125, '.*"You have mail." .* login script')

    @unittest.skipUnless(os.getuid() == 0, "only root's sshd can give a terminal")
    def test_forced_terminal(self):
        self.fails(ssh(more="-tt"), 125, ".*got the text")

    def test_passphrase_is_asked_for_at_the_terminal(self):
        terminal = Terminal(self)
        run = Run(self, ssh("locked"), "exit", 9, **terminal.options)
        terminal.shows("Enter passphrase.*: ")
        terminal.type(PASSPHRASE + "\n")
        terminal.shows("exit 9")
        run.finish(9, "exited")

    def test_killed_client(self):
        run = self.run_program("wait").started()
        os.kill(*children_of(run.pid), signal.SIGKILL)
        run.finish(
            125, "disconnected", "lost the connection to 'ssh"
        ).check_nothing_is_left()

    def test_silent_link(self):
        with LinkProxy(PORT) as link:
            run = Run(
                self, [*ssh(port=link.port), "--heartbeat-timeout=1"], "wait"
            ).started()
            link.freeze()
            run.finish(
                125, "disconnected", ".*heartbeat timeout"
            ).check_nothing_is_left()


remote.main()
