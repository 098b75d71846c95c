# REQUIRES: slurm
# RUN: %isolated %python %s
"""Handles on Slurm jobs, in the process that launched one and in another."""

import unittest

import remote
from cluster import NODE, job_state, start_cluster, wait_until, wait_until_idle
from remote import BIN, PATIENCE, Child, Run, read_line, read_until

start_cluster()


class Handle(Child):
    """Inputs/slurm-job.cpp."""

    def __init__(self, test, *arguments):
        super().__init__(test, [BIN / "test-slurm-job", *arguments])

    def reaches(self, pattern):
        self.id = read_until(
            self.stdout.fileno(), f"(?m)^(?={pattern}).*?id=(\\S*) .*\n"
        )[1]
        self.job = self.id.rpartition(":")[2]
        return self

    def order(self, word):
        self.stdin.write(word.encode() + b"\n")
        return self


class Handles(unittest.TestCase):
    def setUp(self):
        wait_until_idle()

    def running(self):
        return Handle(self, "start").reaches(rf"running: id=slurm:1:\d+ node={NODE} ")

    def queued(self):
        return Handle(self, "start").reaches(
            r"pending: id=slurm:1:\d+ node= reason=Resources"
        )

    def test_whole_life_seen_from_both_processes(self):
        blocker = self.running()
        owner = self.queued()
        watcher = Handle(self, "attach", owner.id)
        self.assertEqual(
            read_line(watcher.stdout), f"pending: id={owner.id} node= reason=Resources"
        )
        blocker.order("disconnect")
        for each in (owner, watcher):
            each.reaches(f"running: .* node={NODE} reason=$")
        owner.order("disconnect")
        for each in (owner, watcher):
            each.reaches("completed: .* outcome=exited .* status 0")
        self.assertRegex(
            read_line(Handle(self, "attach", owner.id).stdout), "^completed: "
        )

    def test_failed_to_schedule(self):
        Handle(self, "start", "--partition=nowhere").reaches(
            "failed to schedule: .* reason=.*Invalid partition.* outcome=launch_error"
        )

    def test_owner_withdraws_a_queued_job(self):
        self.running()
        for order in ("cancel", "drop"):
            owner = (
                self.queued().order(order).reaches("failed to schedule: .* requested=1")
            )
            wait_until(lambda: job_state(owner.job) == "CANCELLED")

    def test_owner_cancels_a_running_job(self):
        self.running().order("cancel").reaches("completed: .* requested=1 .*SIGTERM")
        wait_until_idle()

    def test_other_process_cancels_a_queued_job(self):
        self.running()
        owner = self.queued()
        for each in (Handle(self, "attach", owner.id).order("cancel"), owner):
            each.reaches("failed to schedule: .* was cancelled while it waited")

    def test_other_process_cancels_a_running_job(self):
        owner = self.running()
        for each in (Handle(self, "attach", owner.id).order("cancel"), owner):
            each.reaches("completed: .* outcome=signaled .*SIGTERM.* was cancelled")

    def test_other_process_kills_a_job_and_leaves_at_once(self):
        owner = self.running()
        Handle(self, "attach", owner.id).communicate(b"kill\n", PATIENCE)
        owner.reaches("completed: .* was cancelled")

    def test_watcher_that_leaves_does_nothing_to_the_job(self):
        owner = self.running()
        output, _ = Handle(self, "attach", owner.id).communicate(timeout=PATIENCE)
        self.assertRegex(output.decode(), f"^running: id={owner.id} node={NODE} ")
        owner.order("disconnect").reaches("completed: .* outcome=exited")

    def test_watcher_sees_how_the_program_ended(self):
        run = Run(self, ["--slurm=--hold"], "crash")
        job_id = read_until(run.stderr.fileno(), r"(slurm:1:(\d+)) \(JobHeldUser\)")
        watcher = Handle(self, "attach", job_id[1]).reaches("pending")
        Child(self, ["scontrol", "release", job_id[2]]).wait()
        run.finish(139, "signaled")
        watcher.reaches("completed: .* outcome=signaled .*SIGSEGV")

    def test_bad_ids(self):
        for job_id, message in (
            ("12345", "is not the id of a Slurm executor"),
            ("slurm:2:7", "comes from a later release"),
            ("slurm:1:4000000", "Slurm knows no job 4000000"),
        ):
            self.assertIn(message, read_line(Handle(self, "attach", job_id).stderr))


remote.main()
