# RUN: %python %s
"""One server, 1,000 sessions, 32 at a time."""

import os
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor

import remote
from remote import (
    CONTROLLER,
    PATIENCE,
    Server,
    Watched,
    children_of,
    program,
    status_kilobytes,
)

SESSIONS, AT_ONCE, WARM_UP = 1000, 32, 96


class Load(unittest.TestCase):
    def session(self, number):
        """Each has an answer of its own, and every tenth crashes."""
        text = b"session %d\n" % number * number
        arguments, status, output = (
            (["crash"], 139, None)
            if number % 10 == 0
            else (
                (["cat"], 0, text)
                if number % 2
                else (
                    ["exit", str(number % 100)],
                    number % 100,
                    b"exit %d\n" % (number % 100),
                )
            )
        )
        patient = [f"--connect-timeout={PATIENCE}", f"--heartbeat-timeout={PATIENCE}"]
        command = [
            CONTROLLER,
            *self.server.route,
            *patient,
            self.program,
            "--",
            *arguments,
        ]
        done = subprocess.run(
            command, input=text, capture_output=True, timeout=2 * PATIENCE
        )
        self.assertEqual(done.returncode, status, done.stderr)
        if output is not None:
            self.assertEqual(done.stdout, output)

    def serve(self, numbers):
        """Gives the server's descriptors and kilobytes once it is idle again."""
        with ThreadPoolExecutor(AT_ONCE + 1) as pool:
            log = pool.submit(
                lambda: [self.server.logs(" ended after .*") for _ in numbers]
            )
            list(pool.map(self.session, numbers))
            log.result()
        pid = self.server.pid
        self.assertTrue(all(Watched(relay).ends() for relay in children_of(pid)))
        return len(os.listdir(f"/proc/{pid}/fd")), status_kilobytes(pid, "RssAnon")

    def test_every_result_is_right_and_nothing_grows(self):
        self.program = program()
        # A sanitizer would keep freed memory aside, which looks like growth.
        environment = os.environ | {"ASAN_OPTIONS": "quarantine_size_mb=0"}
        self.server = Server(self, f"--max-sessions={AT_ONCE}", env=environment)
        descriptors, kilobytes = self.serve(range(WARM_UP))
        descriptors_after, kilobytes_after = self.serve(range(WARM_UP, SESSIONS))
        print(
            f"descriptors: {descriptors} -> {descriptors_after};"
            f" KiB: {kilobytes} -> {kilobytes_after}"
        )
        self.assertEqual(descriptors_after, descriptors)
        # The heap keeps its high-water mark: room for 32 handshakes at once. One
        # that leaked in each session would be 900.
        self.assertLess(kilobytes_after - kilobytes, AT_ONCE * 64)


remote.main()
