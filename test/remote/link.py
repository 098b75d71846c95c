# RUN: %python %s
"""The connection itself, seen through a proxy."""

import random
import signal
import subprocess
import unittest

import remote
from link_proxy import DOWN, UP, LinkProxy
from remote import SCRATCH, Run, Server, Watched


class ThroughProxy(unittest.TestCase):
    def run_program(self, options, *arguments, delay=0, **process):
        self.server = Server(self)
        self.link = self.enterContext(LinkProxy(self.server.port, delay))
        options = [f"--connect=127.0.0.1:{self.link.port}", *options]
        return Run(self, options, *arguments, **process)


class Faults(ThroughProxy):
    def test_cut(self):
        run = self.run_program(["--heartbeat-timeout=1h"], "wait").started()
        self.link.cut()
        run.finish(
            125, "disconnected", "lost the connection to 127.0.0.1"
        ).check_nothing_is_left()
        self.assertFalse(run.report["orderly"])

    def test_silence_is_noticed_at_both_ends(self):
        run = self.run_program(["--heartbeat-timeout=1"], "wait").started()
        self.link.freeze()
        run.finish(
            125, "disconnected", ".*heartbeat timeout of 1s"
        ).check_nothing_is_left()
        self.server.logs("session 1 .* ended .* heartbeat timeout of 1s")

    def test_busy_or_stopped_program_is_not_silence(self):
        run = self.run_program(["--heartbeat-timeout=1"], "spin").started()
        self.assertFalse(Watched(run.pid).ends(within=2))
        run.pids[0].kill(signal.SIGSTOP)
        self.assertFalse(Watched(run.pid).ends(within=2))
        run.pids[0].kill()
        run.finish(128 + signal.SIGKILL, "signaled")

    def test_frozen_controller_loses_its_executor(self):
        run = self.run_program(["--heartbeat-timeout=1"], "wait").started()
        run.send_signal(signal.SIGSTOP)
        run.check_nothing_is_left()
        run.send_signal(signal.SIGCONT)
        run.finish(125, "disconnected")

    def test_cut_before_all_the_output_is_not_a_success(self):
        # More than the window and less than the window and the pipes together.
        run = self.run_program([], "flood", 17).started()
        run.check_nothing_is_left()
        self.link.cut()
        run.finish(125, "disconnected", "lost the connection")


class Compression(ThroughProxy):
    def bytes_each_way(self, compress, data):
        run = self.run_program([f"--compress={compress}"], "cat")
        self.assertTrue(run.finish(0, "exited", data=data).output == data)
        return [len(self.link.carried[direction]) for direction in (UP, DOWN)]

    def test_text_shrinks_unless_told_otherwise(self):
        text = b"".join(b"line %d of the text\n" % number for number in range(100000))
        self.assertGreater(min(self.bytes_each_way("none", text)), len(text))
        for compress in ("auto", "zstd"):
            self.assertLess(max(self.bytes_each_way(compress, text)), len(text) / 5)

    def test_noise_does_not_grow(self):
        noise = random.Random(1).randbytes(4 << 20)
        self.assertLess(max(self.bytes_each_way("zstd", noise)), len(noise) * 1.01)


class Loading(ThroughProxy):
    def test_program_crosses_the_connection_even_to_this_machine(self):
        noise = remote.scratch_file()
        noise.write_bytes(random.Random(1).randbytes(1 << 20))
        large = SCRATCH / "large.o"
        text = f'.data\n.globl noise\nnoise: .incbin "{noise}"\n'
        subprocess.run(
            ["as", "--noexecstack", "-o", large], input=text.encode(), check=True
        )
        self.run_program([], "exit", 0, inputs=[large]).finish(0, "exited")
        self.assertGreater(len(self.link.carried[UP]), 1 << 20)


class Latency(ThroughProxy):
    def round_trips(self, inputs):
        """After TLS's one. The delay only keeps the flights apart."""
        run = self.run_program(
            ["--heartbeat-timeout=1h"], "exit", 0, delay=0.2, inputs=inputs
        )
        run.finish(0, "exited")
        return self.link.round_trips - 1

    def test_six_round_trips_at_most_however_many_objects(self):
        objects = [SCRATCH / f"part{part}.o" for part in range(40)]
        for part, path in enumerate(objects):
            text = "".join(
                f".globl f{part}_{number}\nf{part}_{number}: jmp {callee}@PLT\n"
                for number, callee in enumerate(["cos", "atoi", "qsort", "time"] * 10)
            )
            subprocess.run(
                ["as", "--noexecstack", "-o", path], input=text.encode(), check=True
            )
        self.assertLessEqual(self.round_trips([]), 6)
        self.assertLessEqual(self.round_trips(objects), 6)


remote.main()
