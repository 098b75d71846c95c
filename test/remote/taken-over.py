# RUN: %python %s
"""Whatever a far side sends, the controller ends, and says why in few words."""

import os
import sys
import unittest

from remote import INPUTS, PATIENCE, Run, main, scratch_file


class TakenOver(unittest.TestCase):
    def start(self, trick, *options, **process):
        via = f"--via={sys.executable} {INPUTS}/hostile_relay.py {trick}"
        return Run(self, [via, *options], **process)

    def check(self, run, message):
        errors = run.communicate(timeout=PATIENCE)[1].decode()
        self.assertEqual(run.returncode, 125, errors[:1000])
        self.assertIn(message, errors[:1000])
        self.assertLess(len(errors), 100_000)

    def test_flood_of_events(self):
        self.check(self.start("events", "--connect-timeout=60"), "flooded")

    def test_long_text(self):
        self.check(self.start("text"), "xxx")

    def test_stack_that_names_endless_files(self):
        fifo = scratch_file()
        os.mkfifo(fifo)
        self.check(self.start("stack", env=os.environ | {"FIFO": fifo}), "SIGSEGV")

    def test_output_past_its_window(self):
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        self.check(self.start("window", stdout=writer), "protocol error")

    def test_output_that_goes_on_after_the_end(self):
        self.check(self.start("trickle", "--connect-timeout=1"), "error: ")


if __name__ == "__main__":
    main()
