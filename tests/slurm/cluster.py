"""A real SLURM of two nodes, in namespaces of its own.

Its network has a loopback device and nothing else. So every port is free, nothing is exposed
(srun cannot be told to keep to one address), and a SLURM that the machine has is out of reach."""
import contextlib
import os
import pwd
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

import tools
from recorded import all_children, children, until

NODES = ("node1", "node2")
KILL_WAIT = 8
PATH = os.pathsep.join([tools.ENVIRONMENT["PATH"], "/usr/sbin", "/sbin"])
NEEDED = ("munged", "mungekey", "slurmctld", "slurmd", "sbatch", "ip", "unshare", "nsenter")

HOSTS = "127.0.0.1 localhost login node1 node2\n"
CONFIGURATION = """\
ClusterName=gtwrap
SlurmctldHost=login
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n/slurmd.pid
SlurmdSpoolDir={folder}/%n
TmpFS={folder}/local
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1
SlurmdParameters=config_overrides
KillWait={kill_wait}
NodeName=node[1-2] Port=[6821-6822] CPUs=16
PartitionName=all Nodes=ALL Default=YES
"""

# Open MPI passes over the loopback device unless it is named.
MPI_ENVIRONMENT = dict(OMPI_MCA_btl="self,vader,tcp", OMPI_MCA_btl_tcp_if_include="lo",
                       OMPI_MCA_oob_tcp_if_include="lo", OMPI_MCA_mpi_yield_when_idle="1")


class Cluster:
    """`local` is a path that each node has to itself, and `disk(node)` is where that lies."""

    def __init__(self, folder, init):
        self.folder, self.local, self.init = folder, folder / "local", init
        user = ["--user", "--preserve-credentials"] if os.geteuid() else []
        self.enter = ["nsenter", f"--target={init}", *user, "--net", "--mount", "--pid", "--uts"]

    def disk(self, node):
        return self.folder / node / "local"

    def run(self, *command, env=None, **options):
        """Runs a command on the login node."""
        return tools.run(*self.enter, "env", f"--chdir={Path.cwd()}", *clean(self.folder, env),
                         *command, **options)

    def submit(self, *words, env=None):
        return Batch(self, self.run("sbatch", "--parsable", *words, env=env).stdout.strip())

    def is_idle(self):
        time.sleep(0.05)
        return self.run("sinfo", "--noheader", "--format=%t", status=None).stdout == "idle\n"


class Batch:
    """A job that was submitted from the current folder."""

    def __init__(self, cluster, number):
        self.cluster, self.id = cluster, number
        self.folder = Path.cwd()
        self.traces = self.folder / f"gtwrap-{number}"
        self.log = self.folder / f"slurm-{number}.out"

    def field(self, name):
        listing = self.cluster.run("scontrol", "show", "job", self.id).stdout
        return re.search(rf"\b{name}=(\S+)", listing)[1]

    def has_ended(self):
        time.sleep(0.05)  # asking is costly
        return self.field("JobState") not in ("PENDING", "RUNNING", "COMPLETING")

    def output(self):
        return self.log.read_text() if self.log.exists() else ""

    def tasks(self):
        """The pids of the first step's tasks, on all nodes, as they are outside the namespaces."""
        found = []
        for daemon in all_children(self.cluster.init):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                if f"[{self.id}.0]" in Path(f"/proc/{daemon.pid}/cmdline").read_text():
                    found += [task.pid for task in all_children(daemon.pid)]
        return found

    def until(self, condition, what):
        try:
            until(lambda: condition() or self.has_ended(), what)
        except AssertionError as error:
            state = self.cluster.run("sh", "-c", "squeue; squeue --steps; sinfo; ps -ef").stdout
            raise AssertionError(f"{error}\n{state}{self.output()}") from None
        assert condition(), self.output()

    def finish(self, state="COMPLETED", status=0):
        until(self.has_ended, "the job to end")
        assert self.field("JobState") == state, self.output()
        assert status is None or self.field("ExitCode") == f"{status}:0", self.output()
        return self.output()


def clean(folder, env=None):
    """Arguments for env(1). The tests may themselves be running in a job of another SLURM."""
    theirs = [name for name in os.environ if re.match(r"SLURM|SBATCH|SRUN|SCANCEL|SINFO", name)]
    ours = {"PATH": PATH, "SLURM_CONF": folder / "slurm.conf", **MPI_ENVIRONMENT, **(env or {})}
    return [*(f"--unset={name}" for name in theirs), *(f"{n}={v}" for n, v in ours.items())]


def prepare(folder):
    for name in ("state", "local", *(f"{node}/local" for node in NODES)):
        (folder / name).mkdir(parents=True)
    (folder / "hosts").write_text(HOSTS)
    (folder / "failures").touch()
    user = pwd.getpwuid(os.geteuid()).pw_name
    (folder / "slurm.conf").write_text(
        CONFIGURATION.format(folder=folder, user=user, kill_wait=KILL_WAIT))


@contextlib.contextmanager
def running():
    """Gives a Cluster, or skips the test. Leaving closes the input of daemons.sh."""
    if missing := [name for name in NEEDED if not shutil.which(name, path=PATH)]:
        pytest.skip(f"SLURM cannot start without {', '.join(missing)}")
    user = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
    # Not pytest's folder, whose path is too long for a socket.
    with tempfile.TemporaryDirectory(prefix="slurm-", dir="/tmp") as name:
        folder = Path(name)
        prepare(folder)
        command = ["env", *clean(folder), "unshare", *user, "--net", "--uts", "--pid", "--fork",
                   "--mount-proc", "bash", Path(__file__).with_name("daemons.sh"), *NODES]
        with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, encoding="utf-8") as namespaces:
            if (line := namespaces.stdout.readline().strip()) != "started":
                pytest.skip(f"SLURM cannot start: {line}")
            cluster = Cluster(folder, children(namespaces.pid)["bash"])
            failures = (folder / "failures").read_text
            until(lambda: failures() or cluster.is_idle(), "the nodes to register")
            if failures():
                pytest.skip(f"SLURM cannot start: {failures().splitlines()[0]}")
            yield cluster
