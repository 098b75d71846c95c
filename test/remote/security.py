# RUN: %python %s
"""Keys, and peers that don't have one."""

import contextlib
import os
import socket
import ssl
import subprocess
import unittest
from pathlib import Path

import remote
from link_proxy import DOWN, UP, LinkProxy
from remote import (
    EXECUTOR,
    PATIENCE,
    SCRATCH,
    Child,
    Run,
    Server,
    children_of,
    read_until,
    scratch_file,
)

KEY = "0123456789abcdef" * 4


def key_option(text=KEY, mode=0o600):
    return f"--key-file={scratch_file(text, mode)}"


class Keys(unittest.TestCase):
    def test_missing_key_is_created_private_and_kept(self):
        path = SCRATCH / "new" / "folder" / "key"
        Server(self, f"--key-file={path}", umask=0).logs("created the key file .*")
        first = path.read_text()
        self.assertRegex(first, r"\A[0-9a-f]{64}\n\Z")
        self.assertEqual(
            [each.stat().st_mode & 0o777 for each in (path, path.parent)],
            [0o600, 0o700],
        )
        Server(self, f"--key-file={path}")
        self.assertEqual((path.read_text(), os.listdir(path.parent)), (first, ["key"]))

    def test_default_key_is_under_home_without_xdg(self):
        environment = os.environ | {"HOME": str(SCRATCH), "XDG_CONFIG_HOME": ""}
        server = Server(self, env=environment)
        self.assertTrue((SCRATCH / ".config/outboard/key").exists())
        Run(self, server.route, "exit", 0, env=environment).finish(0, "exited")

    def test_spellings_of_one_key(self):
        server = Server(self, key_option())
        for text in (KEY.upper(), f"\n  {KEY}\t\r\n\r\n", "\ufeff" + KEY):
            Run(self, [*server.route, key_option(text)], "exit", 0).finish(0, "exited")

    def test_both_programs_refuse_a_bad_key_file(self):
        route = Server(self).route
        for option, message in (
            (key_option(mode=0o640), "open to other users.* 0640; run: chmod 600"),
            (key_option(mode=0o604), "open to other users"),
            (key_option(KEY[1:]), "64 hexadecimal digits, but it has 63"),
            (key_option(""), "64 hexadecimal digits, but it has 0"),
            (key_option("0x" + KEY), "64 hexadecimal digits, but character 2"),
            (f"--key-file={SCRATCH}", "Is a directory"),
        ):
            Run(self, [*route, option], "exit", 0).finish(
                125, "launch_error", ".*" + message
            )
            server = subprocess.run(
                [EXECUTOR, "--listen=127.0.0.1:0", option],
                capture_output=True,
                timeout=PATIENCE,
            )
            self.assertEqual(server.returncode, 1)
            self.assertRegex(server.stderr.decode(), message)

    def test_controller_makes_no_key(self):
        path = scratch_file()
        run = Run(self, [*Server(self).route, f"--key-file={path}"], "exit", 0)
        run.finish(125, "launch_error", ".* does not exist; copy the server's")
        self.assertFalse(path.exists())

    def test_wrong_key(self):
        server = Server(self)
        run = Run(self, [*server.route, key_option()], "exit", 0)
        run.finish(
            125, "launch_error", f"cannot connect to {server.address}: wrong key"
        )
        server.logs("dropped a connection from .*: wrong key")
        self.assertEqual(children_of(server.pid), [])
        Run(self, server.route, "exit", 0).finish(0, "exited")
        server.logs("session 1 from .* started")


class Strangers(unittest.TestCase):
    def connect(self, server):
        return self.enterContext(
            socket.create_connection(("127.0.0.1", server.port), PATIENCE)
        )

    def check_is_dropped(self, connection):
        with contextlib.suppress(ConnectionResetError):
            while connection.recv(4096):
                pass

    def test_idle_connections_are_bounded_and_keep_nobody_out(self):
        server = Server(self, "--max-sessions=1")
        idle = [self.connect(server) for _ in range(400)]
        idle[-1].send(b"\x16\x03\x01")
        Run(self, server.route, "exit", 0).finish(0, "exited")
        self.assertLess(len(os.listdir(f"/proc/{server.pid}/fd")), 150)
        for each in idle:
            self.check_is_dropped(each)
        server.logs("dropped a connection from .*: no handshake within 5s")

    def test_other_protocols_start_nothing(self):
        server = Server(self)
        for text in (
            b"GET / HTTP/1.0\r\n\r\n",
            b"outboard-controller 1-1\n",
            bytes(4096),
        ):
            stray = self.connect(server)
            stray.send(text)
            self.check_is_dropped(stray)
            server.logs("dropped a connection from .*")
        self.assertEqual(children_of(server.pid), [])

    def test_tls_without_the_key_is_refused(self):
        server = Server(self)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        with self.assertRaises(OSError):
            context.wrap_socket(self.connect(server))
        self.assertEqual(children_of(server.pid), [])

    def test_certificate_is_no_substitute_for_the_key(self):
        pem = scratch_file()
        subprocess.run(
            "openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost".split()
            + ["-keyout", pem, "-out", pem],
            check=True,
            capture_output=True,
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(pem)
        with socket.create_server(("127.0.0.1", 0)) as port:
            options = ["--connect=%s:%d" % port.getsockname(), key_option()]
            run = Run(
                self, options, "exit", 0, env=os.environ | {"SSL_CERT_FILE": str(pem)}
            )
            with port.accept()[0] as connection, self.assertRaises(OSError):
                context.wrap_socket(connection, server_side=True)
        run.finish(125, "launch_error", "cannot connect .* certificate")


class Wire(unittest.TestCase):
    def test_handshake_is_tls_1_3_with_an_ephemeral_key(self):
        server = Server(self, key_option())
        # `openssl s_client -psk` goes with SHA-256, as the server's cipher must.
        command = ["openssl", "s_client", "-connect", server.address, "-psk", KEY]
        client = Child(self, [*command, "-psk_identity", "outboard"])
        for pattern in (
            r"(Server|Peer) Temp Key: \w+|Negotiated TLS1.3 group: \w+",
            r"Reused, TLSv1\.3",
            "outboard-relay 1-2",
        ):
            read_until(client.stdout.fileno(), pattern)

    def test_nothing_travels_in_the_clear(self):
        with LinkProxy(Server(self).port) as link:
            options = [f"--connect=127.0.0.1:{link.port}", "--compress=none"]
            run = Run(self, options, "cat").finish(0, "exited", data=b"a secret")
        self.assertEqual(run.output, b"a secret")
        for text in (b"a secret", b"hello, %s", b"outboard-relay"):
            self.assertNotIn(text, link.carried[UP] + link.carried[DOWN])

    def test_recorded_session_cannot_be_replayed(self):
        server = Server(self)
        with LinkProxy(server.port) as link:
            Run(self, [f"--connect=127.0.0.1:{link.port}"], "exit", 0).finish(
                0, "exited"
            )
        server.logs("session 1 .* ended .*")
        with socket.create_connection(("127.0.0.1", server.port)) as replay:
            replay.sendall(link.carried[UP])
            server.logs(r"\Adropped a connection from .*")

    def test_damaged_bytes_end_the_session(self):
        with LinkProxy(Server(self).port) as link:
            run = Run(self, [f"--connect=127.0.0.1:{link.port}"], "echo").started()
            link.damage(DOWN)
            run.finish(
                125, "disconnected", "lost the connection .* TLS failed", data=b"text"
            )
        self.assertEqual(run.output, b"")


class Libraries(unittest.TestCase):
    def libraries_in(self, pid):
        return Path(f"/proc/{pid}/maps").read_text()

    def test_program_sees_neither_openssl_nor_zstd(self):
        run = Run(self, Server(self).route, "echo").started()
        self.assertRegex(self.libraries_in(run.pid), "libssl")
        self.assertNotRegex(
            self.libraries_in(run.pids[0].pid), "libssl|libcrypto|libzstd"
        )

    def test_local_run_does_not_load_openssl(self):
        run = Run(self, [], "echo").started()
        self.assertNotRegex(self.libraries_in(run.pid), "libssl|libcrypto")


remote.main()
