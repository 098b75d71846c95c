"""A Slurm cluster of one node with one CPU. Needs root, in namespaces of its own."""

import os
import shutil
import subprocess
import time
from pathlib import Path

from daemon import start_daemon
from remote import PATIENCE, SCRATCH, check_is_isolated, replace_etc

NODE = "node7"
MAX_JOBS = 200


def _find(name):
    """Debian gives the daemons a suffix, and adds the plain name on installation."""
    return Path(shutil.which(name + "-wlm") or shutil.which(name))


def slurm(*command):
    return subprocess.run(
        command, check=True, capture_output=True, text=True
    ).stdout.strip()


def wait_until(condition):
    """Slurm has no way to be told of a change, so ask until there is one."""
    give_up = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < give_up, slurm("scontrol", "show", "jobs")
        time.sleep(0.05)


def job_state(job):
    return slurm("squeue", "--noheader", "--states=all", f"--jobs={job}", "--format=%T")


def wait_until_idle():
    wait_until(
        lambda: not slurm("squeue", "--noheader")
        and slurm("sinfo", "--noheader", "--Node", "--format=%T").split()[0] == "idle"
    )


def start_cluster(max_jobs=MAX_JOBS, **more):
    check_is_isolated()
    home = SCRATCH / "slurm"
    for folder in ("state", "spool"):
        (home / folder).mkdir(parents=True)
    # Name lookup ignores a family in which the machine has only its usual loopback.
    for command in (
        "ip link set lo up",
        "ip address add 127.0.0.2/8 dev lo",
        f"hostname {NODE}",
    ):
        subprocess.run(command.split(), check=True)
    replace_etc(hosts=f"127.0.0.1 localhost {NODE}\n")

    (home / "munge.key").write_bytes(os.urandom(128))
    (home / "munge.key").chmod(0o600)
    files = (
        "key-file=munge.key",
        "socket=munge.socket",
        "pid-file=munge.pid",
        "seed-file=seed",
    )
    options = ["--" + each.replace("=", f"={home}/") for each in files]
    start_daemon(
        ["munged", "--foreground", "--force", *options], ready="Created .* work thread"
    )

    plugins = next(_find("slurmctld").parents[1].glob("lib*/**/auth_munge.so")).parent
    settings = dict(
        ClusterName="test",
        SlurmctldHost=NODE,
        SlurmUser="root",
        PluginDir=plugins,
        AuthInfo=f"socket={home}/munge.socket",
        StateSaveLocation=home / "state",
        SlurmdSpoolDir=home / "spool",
        SlurmctldPidFile=home / "slurmctld.pid",
        SlurmdPidFile=home / "slurmd.pid",
        ProctrackType="proctrack/linuxproc",
        TaskPlugin="task/none",
        MpiDefault="none",
        MailProg="/bin/true",
        ReturnToService=2,
        SlurmdParameters="config_overrides",
        SchedulerParameters="sched_min_interval=0",
        MaxJobCount=max_jobs,
        KillWait=5,
        NodeName=f"{NODE} CPUs=1",
        PartitionName=f"main Nodes={NODE} Default=YES",
    )
    settings.update(more)
    (home / "slurm.conf").write_text("".join(f"{k}={v}\n" for k, v in settings.items()))
    os.environ["SLURM_CONF"] = str(home / "slurm.conf")
    # The daemons start helpers with no environment, which must find Slurm's library.
    subprocess.run(["ldconfig", "-X", plugins], check=True)
    # Each goes by its own name to tell which daemon it is.
    for name in ("slurmctld", "slurmd", "slurmstepd"):
        (home / name).symlink_to(_find(name))
    start_daemon([home / "slurmctld", "-D"], ready="Running as primary controller")
    start_daemon(
        [home / "slurmd", "-D", "-d", home / "slurmstepd"], ready="version .* started"
    )
    wait_until_idle()
