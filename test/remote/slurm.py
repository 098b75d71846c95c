# REQUIRES: slurm
# RUN: %isolated %python %s
"""--slurm, against slurmctld, slurmd and munged."""

import os
import signal
import unittest

import remote
from cluster import NODE, job_state, slurm, start_cluster, wait_until, wait_until_idle
from every_route import EveryRoute
from remote import Run, Watched, read_until

start_cluster()


class InCluster(unittest.TestCase):
    route = ["--slurm"]

    def setUp(self):
        wait_until_idle()

    def running_job(self):
        return slurm("squeue", "--noheader", "--states=RUNNING", "--format=%i")


class Running(EveryRoute, InCluster):
    def test_is_a_job_of_its_own_with_the_programs_status(self):
        inside_another = os.environ | {"SLURM_JOB_ID": "4000000"}
        run = Run(self, ["--slurm=--job-name=mine -Q"], "describe", env=inside_another)
        lines = run.finish(0, "exited").output.decode().splitlines()
        facts = dict(line.split("=", 1) for line in lines)
        self.assertEqual(
            (facts["SLURMD_NODENAME"], facts["SLURM_JOB_NAME"]), (NODE, "mine")
        )
        wait_until_idle()
        self.assertEqual(job_state(facts["SLURM_JOB_ID"]), "COMPLETED")

    def test_cancelled(self):
        run = self.run_program("echo").started()
        job = self.running_job()
        slurm("scancel", job)
        run.check_nothing_is_left()
        run.finish(128 + signal.SIGTERM, "signaled", f".*Slurm job {job} was cancelled")

    def test_no_job_outlives_a_killed_controller(self):
        run = self.run_program("wait").started()
        run.kill()
        wait_until_idle()
        run.check_nothing_is_left()

    def test_no_executor_there(self):
        run = self.run_program("exit", 0, options=["--exec=/no/such"])
        run.finish(127, "launch_error", "cannot run the executor '/no/such'")


class Refused(InCluster):
    def fails(self, options, message):
        Run(self, [f"--slurm={options}"], "exit", 0).finish(
            125, "launch_error", message
        )

    def test_schedulers_reason_is_given(self):
        self.fails("-p nowhere", "Slurm did not schedule the job: Invalid partition")
        self.fails(
            "--mem=1T", "Slurm did not schedule the job: Requested node configuration"
        )

    def test_bad_options(self):
        self.fails("--no-such-option", "srun exited .*(\n>>> .*)+unrecognized option")
        self.fails("--label", "srun's --label can't be used")


class Queued(InCluster):
    def setUp(self):
        super().setUp()
        self.blocker = Run(self, self.route, "echo").started()

    def enqueue(self, *options):
        run = Run(self, [*self.route, *options], "exit", 3)
        notice = r"controller: waiting in the queue as slurm:1:(\d+) \(.+\)\n"
        return run, read_until(run.stderr.fileno(), notice)[1]

    def test_wait_is_not_counted_against_any_timeout(self):
        run, _ = self.enqueue(
            "--connect-timeout=2", "--heartbeat-timeout=1", "--timeout=2"
        )
        self.assertFalse(Watched(run.pid).ends(within=3))
        self.blocker.finish(0, "exited")
        self.assertEqual(run.finish(3, "exited").errors, b"")

    def test_cancelled(self):
        run, job = self.enqueue()
        slurm("scancel", job)
        run.finish(
            125, "launch_error", f"Slurm job {job} was cancelled while it waited"
        )

    def test_no_job_outlives_its_controller(self):
        for number in (signal.SIGINT, signal.SIGKILL):
            run, job = self.enqueue()
            run.send_signal(number)
            self.assertEqual(run.wait(remote.PATIENCE), -number)
            wait_until(lambda: job_state(job) == "CANCELLED")

    def test_immediate(self):
        run = Run(self, ["--slurm=--immediate"], "exit", 0)
        run.finish(125, "launch_error", "Slurm did not schedule the job: .*busy")


remote.main()
