# REQUIRES: slurm
# RUN: %isolated %python %s
"""A scheduler that holds as many jobs as it may."""

import unittest

import remote
from cluster import start_cluster
from remote import Run, Watched, read_until

# Slurm stays below the number.
start_cluster(max_jobs=2)


class Full(unittest.TestCase):
    def test_waits_and_says_why(self):
        Run(self, ["--slurm"], "echo").started()
        run = Run(self, ["--slurm", "--connect-timeout=1"], "exit", 0)
        read_until(run.stderr.fileno(), r"waiting in the queue \(the queue is full\)\n")
        self.assertFalse(Watched(run.pid).ends(within=2))
        run.terminate()
        run.finish(143, "signaled")


remote.main()
