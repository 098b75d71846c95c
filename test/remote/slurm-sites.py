# REQUIRES: slurm
# RUN: %isolated %python %s
"""--slurm where prologs are slow, jobs are preempted and nodes fail."""

import os
import shlex
import signal
import subprocess
import unittest

import remote
from cluster import NODE, slurm, start_cluster, wait_until, wait_until_idle
from remote import BIN, SCRATCH, Child, Run, Watched, read_until


def script(name, text):
    path = SCRATCH / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def gate(name):
    """A prolog that waits for as long as a file of that name exists."""
    wait = f"while [ -e {SCRATCH}/{name} ]; do /bin/sleep 0.05; done"
    return script(f"{name}.sh", wait)


start_cluster(
    PrologSlurmctld=gate("booting"),
    Prolog=gate("preparing"),
    PreemptType="preempt/partition_prio",
    PreemptMode="CANCEL",
    PartitionName=f"main Nodes={NODE} Default=YES\n"
    f"PartitionName=urgent Nodes={NODE} PriorityTier=2",
)


def running_job():
    return slurm("squeue", "--noheader", "--states=RUNNING", "--format=%i")


class OnSite(unittest.TestCase):
    def setUp(self):
        wait_until_idle()

    def handle(self, *arguments, **settings):
        return Child(self, [BIN / "test-slurm-job", *arguments], **settings)


class Starting(OnSite):
    def test_a_slow_node_is_not_counted_against_the_connect_timeout(self):
        for stage in ("booting", "preparing"):
            wait_until_idle()
            (SCRATCH / stage).touch()
            run = Run(self, ["--slurm", "--connect-timeout=2"], "exit", 3)
            self.assertFalse(Watched(run.pid).ends(within=3), stage)
            (SCRATCH / stage).unlink()
            run.finish(3, "exited")

    def test_a_task_that_never_answers_is(self):
        mute = script("mute", "exec sleep 1000")
        run = Run(self, ["--slurm", "--connect-timeout=2", f"--exec={mute}"], "exit", 0)
        run.finish(125, "launch_error", ".*within the connect timeout")

    def test_inside_a_step(self):
        step = {
            "SLURM_JOB_ID": "4000000",
            "SLURM_CPU_BIND": "quiet,mask_cpu:0xF000000000",
            "SLURM_CPUS_PER_TASK": "64",
            "SRUN_CPUS_PER_TASK": "64",
            "SLURM_MEM_PER_CPU": "900000",
            "SLURM_MEM_PER_NODE": "900000",
            "SLURM_GPUS": "8",
            "SLURM_NTASKS_PER_NODE": "16",
        }
        Run(self, ["--slurm"], "exit", 3, env=os.environ | step).finish(3, "exited")

    def test_the_users_variables_divert_nothing(self):
        names = ("SRUN_INPUT", "SRUN_OUTPUT", "SRUN_ERROR", "SLURM_STDERRMODE")
        diverted = os.environ | dict.fromkeys(names, "/dev/null")
        Run(self, ["--slurm"], "exit", 3, env=diverted).finish(3, "exited")


class Ending(OnSite):
    def test_preempted(self):
        for options in ("", "--error=/dev/null"):
            wait_until_idle()
            run = Run(self, [f"--slurm={options}"], "wait").started()
            job = running_job()
            watcher = self.handle("attach", f"slurm:1:{job}")
            slurm("srun", "--partition=urgent", "true")
            cause = f"Slurm job {job} was preempted"
            run.finish(128 + signal.SIGTERM, "signaled", f".*{cause}")
            read_until(watcher.stdout.fileno(), f"completed: .*{cause}")

    def test_node_fails(self):
        # That is refused if the node has come back by itself.
        resume = ["scontrol", "update", f"NodeName={NODE}", "State=RESUME"]
        self.addCleanup(subprocess.run, resume, check=False)
        run = Run(self, ["--slurm"], "wait").started()
        watcher = self.handle("attach", f"slurm:1:{running_job()}")
        slurm("scontrol", "update", f"NodeName={NODE}", "State=DOWN", "Reason=test")
        for stream in (run.stderr, watcher.stdout):
            read_until(stream.fileno(), "ended because its node failed")

    def test_scancels_variables_filter_nothing(self):
        run = Run(self, ["--slurm"], "wait").started()
        filters = {"SCANCEL_PARTITION": "urgent", "SCANCEL_INTERACTIVE": "true"}
        job = running_job()
        watcher = self.handle("attach", f"slurm:1:{job}", env=os.environ | filters)
        watcher.stdin.write(b"cancel\n")
        run.finish(128 + signal.SIGTERM, "signaled", ".*was cancelled")


class Imitated(OnSite):
    """What this cluster can't do: it has no cgroups, and no neighbour."""

    def imitate(self, **programs):
        for name, text in programs.items():
            script(f"{self.id()}/{name}", text)
        return os.environ | {"PATH": f"{SCRATCH}/{self.id()}:{os.environ['PATH']}"}

    def srun(self, last_words=""):
        return (
            'echo "srun: jobid 7: nodes(1)" >&2; while [ "$1" != --unbuffered ]; '
            f'do shift; done; shift; "$@"; echo {shlex.quote(last_words)} >&2'
        )

    def test_out_of_memory(self):
        env = self.imitate(
            srun=self.srun("srun: error: node7: task 0: Out Of Memory"),
            squeue="echo 'OUT_OF_MEMORY|OutOfMemory|node7|0:125|'",
        )
        run = Run(self, ["--slurm"], "wait", env=env).started()
        run.pids[0].kill()
        run.finish(128 + signal.SIGKILL, "signaled", ".*job 7 ran out of memory")
        watcher = self.handle("attach", "slurm:1:7", env=env)
        read_until(watcher.stdout.fileno(), "SIGKILL.*job 7 ran out of memory")

    def test_a_handle_keeps_to_its_cluster(self):
        log = SCRATCH / "cancelled"
        env = self.imitate(
            srun=self.srun(),
            squeue='case "$SLURM_CLUSTERS $*" in *far*) node=there ;;'
            " *) node=here ;; esac\n"
            'echo "RUNNING|None|$node||"',
            scancel=f'echo "$SLURM_CLUSTERS$*" > {log}.new; mv {log}.new {log}',
        )
        elsewhere = env | {"SLURM_CLUSTERS": "far"}
        for options, settings in ((["-M", "far"], env), ([], elsewhere)):
            owner = self.handle("start", *options, env=settings)
            read_until(owner.stdout.fileno(), "running: id=slurm:1:7@far ")

        local = self.handle("attach", "slurm:1:7", env=elsewhere)
        read_until(local.stdout.fileno(), "node=here")
        far = self.handle("attach", "slurm:1:7@far", env=env)
        read_until(far.stdout.fileno(), "node=there")
        far.stdin.write(b"cancel\n")
        wait_until(log.exists)
        self.assertEqual(log.read_text(), "--clusters=far 7\n")


remote.main()
