"""Steers jobs while they run, and reads what they recorded."""
import contextlib
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from needs import needs_module
from tools import ENVIRONMENT, MPIRUN, PROGRAMS, run, stats
from traces import File

PYTHON = sys.executable
PROFILER = 8  # as calls/cause
needs_mpi4py = needs_module("mpi4py")


def timeline(folder="run"):
    run("gtmerge", folder, "-o", "job.h5")
    return File("job.h5")


def without_stalls(calls):
    """The writer may take the core from any rank at any time."""
    return [call for call in calls if call.cause != PROFILER]


def matrix(path="run"):
    return {(row["sender"], row["receiver"]): (row["messages"], row["bytes"], row["unmatched"])
            for row in stats(path, "mpi_msg_matrix")}


def captures(path="run"):
    return stats(path, "capture_sum")


def files(folder="."):
    return sorted(str(p.relative_to(folder)) for p in Path(folder).rglob("*") if p.is_file())


def one_line(stderr, *words, command="gtwrap"):
    assert len(stderr.splitlines()) == 1 and stderr.startswith(f"{command}: "), stderr
    assert all(word in stderr for word in words), stderr


def nvtx_program():
    if not (PROGRAMS / "nvtx_events").exists():
        pytest.skip("nvtx3/nvToolsExt.h was not found when the tests were built")
    return PROGRAMS / "nvtx_events"


def steps():
    return nvtx_program().with_name("steps")


def labels(path="run"):
    """The NVTX ranges and marks, rank by rank and in order of start."""
    return [row.label for row in timeline(path).rows("ranges")]


def unshare(*flags, trying=("true",)):
    """The words that put a command into new namespaces, where that is allowed."""
    for words in (["unshare", *flags], ["unshare", "--map-root-user", *flags]):
        with contextlib.suppress(FileNotFoundError):
            if run(*words, *trying, status=None).returncode == 0:
                return words
    pytest.skip(f"unshare {' '.join(flags)} is absent or not allowed here")


def until(condition, what):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


def process(pid):
    """What /proc says of a process; None if it has ended."""
    try:
        head, tail = Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)
    except (OSError, ValueError):
        return None
    state, parent = tail.split()[:2]
    if state in "ZX":
        return None
    return SimpleNamespace(pid=pid, name=head.split("(", 1)[1], state=state, parent=int(parent))


def all_children(pid):
    everyone = (process(int(entry)) for entry in os.listdir("/proc") if entry.isdigit())
    return [child for child in everyone if child and child.parent == pid]


def children(pid):
    return {child.name: child.pid for child in all_children(pid)}


class Job:
    """A command running in a session of its own. See reach() in tests/programs/support.h."""

    def __init__(self, *command, env=()):
        self.stopped = []
        with open("stdout", "w") as out, open("stderr", "w") as err:
            self.child = subprocess.Popen(
                [str(word) for word in command], env={**ENVIRONMENT, **dict(env)},
                stdin=subprocess.DEVNULL, stdout=out, stderr=err, start_new_session=True)
        self.pid = self.child.pid

    @classmethod
    def of_ranks(cls, ranks, *program):
        return cls(MPIRUN, "-n", ranks, "gtwrap", "-o", "run/%r", *program)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for pid in list(self.stopped):
            self.resume(pid)
        self.child.terminate()  # mpirun takes its ranks with it
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.child.wait(5)
        self.child.kill()
        self.child.wait()

    def reached(self, stage, rank=0):
        """Waits for a rank to get there, and gives the pids of its processes."""
        mark = Path(f"{stage}.{rank}")
        until(lambda: mark.exists() or self.child.poll() is not None, mark)
        assert mark.exists(), Path("stderr").read_text()
        program = int(mark.read_text())
        gtwrap = process(program).parent
        return SimpleNamespace(
            program=program, gtwrap=gtwrap,
            writer=lambda: until(lambda: children(gtwrap).get("gtwriter"), "the writer"))

    def stop(self, pid):
        self.stopped.append(pid)
        os.kill(pid, signal.SIGSTOP)
        until(lambda: process(pid).state == "T", "it to stop")

    def resume(self, pid):
        self.stopped.remove(pid)
        if (found := process(pid)) and found.state == "T":
            os.kill(pid, signal.SIGCONT)

    def finish(self, status=0):
        code = self.child.wait(120)
        done = SimpleNamespace(returncode=code, stdout=Path("stdout").read_text(),
                               stderr=Path("stderr").read_text())
        assert status is None or code == status, done
        return done


class Stream:
    """What tests/programs/mpi_stream.c does."""
    PROGRAM = PROGRAMS / "mpi_stream"
    FEW, TOTAL, WINDOW = 500, 201000, 8
    FIRST_SIZES, LAST_SIZES = list(range(100, 600)), list(range(1000, 1500))
    OUTPUT = f"received {TOTAL}\n"

    @staticmethod
    def allow(*stages):
        for stage in stages:
            Path(f"go{stage}").touch()


def library_of(mpi):
    """The path of an MPI's C library."""
    listing = run("ldd", mpi.build("mpi_four.c")).stdout
    return Path(re.search(r"=> (\S*/libmpi(?:ch)?\.so\S*)", listing)[1])
