# REQUIRES: slurm
# RUN: %isolated %python %s
"""A scheduler that holds as many jobs as it may."""

import unittest

import remote
from cluster import start_cluster
from remote import Run, Watched, read_until

start_cluster(max_jobs=2)


class Full(unittest.TestCase):
    def test_waits_and_says_why(self):
        Run(self, ["--slurm"], "echo").started()
        # An older Slurm stays below the number, and a newer one reaches it.
        for _ in range(2):
            run = Run(self, ["--slurm", "--connect-timeout=1"], "exit", 0)
            said = read_until(run.stderr.fileno(), r"waiting in the queue .*\n")
            if "(the queue is full)" in said.group():
                break
        else:
            self.fail(said.group())
        self.assertFalse(Watched(run.pid).ends(within=2))
        run.terminate()
        run.finish(143, "signaled")


remote.main()
