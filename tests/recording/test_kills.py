"""What is left of a trace when the program dies, or all of gtwrap is killed with it."""
import contextlib
import os
import random
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import pytest

import mpis
from recorded import Job, captures, children, files, nvtx_program, process, until
from tools import BUILD, ENVIRONMENT, SECOND, US, _words, raw_now, run, seed_count
from traces import File

MAY_LOSE = 2 * SECOND
ROUNDS = 100  # of mpi_deaths
SEED = seed_count(1)


def die(name, ending):
    """Checks that all messages are in the traces, and gives rank 0's row of capture_sum."""
    mpi = mpis.find(name)
    assert mpi.record(2, mpi.build("mpi_deaths.c"), ending, status=None).returncode != 0
    until(lambda: "running" not in [row["ended"] for row in captures()], "the writers to end")
    run("gtmerge", "--seal", "run")
    tags = [[op.tag for op in File(f"run/{rank}.h5").rows("mpi_ops")] for rank in (0, 1)]
    # Rank 1 may not have returned from its last send.
    assert tags[0] == list(range(2 * ROUNDS)) and tags[1] in (tags[0], tags[0][:-1])
    return captures()[0]


@pytest.mark.parametrize("ending, ended, open_call", [
    ("segv", "signal 11", None), ("abort", "exit 7", "MPI_Abort"), ("term", "signal 15", None),
    ("kill", "signal 9", None)])
def test_traces_are_whole_when_a_program_dies(ending, ended, open_call):
    row = die("openmpi", ending)
    assert (row["ended"], row["lost"], row["open_call"]) == (ended, 0, open_call)


@pytest.mark.parametrize("ending", ["segv", "abort"])
def test_traces_are_whole_although_hydra_kills_at_once(ending):
    row = die("mpich", ending)
    assert row["lost"] == 0
    assert row["ended"] == "signal 11" if ending == "segv" else row["open_call"] == "MPI_Abort"


def marks_program():
    nvtx_program()
    cache = (BUILD / "CMakeCache.txt").read_text()
    headers = re.search(r"^GT_NVTX_INCLUDE_DIR:PATH=(.*)", cache, re.MULTILINE)[1]
    return mpis.find("openmpi").build("numbered_marks.c", "-isystem", headers, "-ldl",
                                      "-Wl,--as-needed")


def living(session):
    found = []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(OSError):
            if os.getsid(pid) == session and process(pid):
                found.append(pid)
    return found


class Victim:
    """gtwrap, its writer and numbered_marks, posing as a rank so that one merge reads them all."""

    def __init__(self, program, rank, folder="run"):
        self.program, self.rank, self.folder = program, rank, folder
        self.trace, self.log = Path(f"{folder}/{rank}.h5"), Path(f"{folder}-{rank}.log")

    @contextlib.contextmanager
    def running(self, marks, **env):
        env = dict(ENVIRONMENT, SLURM_JOB_ID="1", SLURM_STEP_ID="0", SLURM_PROCID=str(self.rank),
                   SLURM_STEP_NUM_TASKS="100", **env)
        command = ["gtwrap", "-o", f"{self.folder}/%r", self.program, self.log, marks]
        child = subprocess.Popen(_words(command, env), env=env, stdin=subprocess.DEVNULL,
                                 start_new_session=True)
        try:
            yield child
        finally:
            self.killed_ns = raw_now()
            if child.returncode is None:
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
            until(lambda: not living(child.pid), "all three to be gone")

    def kill_after(self, seconds, has_begun=lambda: True):
        with self.running(10**6):
            until(has_begun, "its start")
            time.sleep(seconds)

    def kill_in_step(self, step, after, **env):
        """Gives gtwrap's exit status. With step 0 nothing is killed."""
        shim = mpis.find("openmpi").build("kill_in_step.c", "-shared", "-fPIC", "-Wl,--as-needed")
        with self.running(10, LD_PRELOAD=str(shim), KILL_STEP=str(step),
                          KILL_AFTER=str(after), **env) as child:
            return child.wait(60)

    def marks(self):
        """The program's own account: for each mark, times just before and after it."""
        lines = self.log.read_text().split("\n")[:-1] if self.log.exists() else []
        return [tuple(map(int, line.split())) for line in lines]


def check_traces(victims, folder):
    """Reads them as they lie, and then sealed. Gives each one's count of marks, due and read."""
    assert "left out" not in run("gtmerge", folder, "-o", "job.h5").stderr
    run("gtmerge", "--seal", folder)
    job_start_ns, sealed = None, {}
    for victim in victims:
        with h5py.File(victim.trace) as trace:
            job_start_ns = min(filter(None, [job_start_ns, int(trace.attrs["start_ns"])]))
            sealed[victim.rank] = trace["nvtx/time_ns"][:].tolist()
    timeline = File("job.h5")
    ranges, counts = timeline.rows("ranges"), []
    for victim, rank in zip(victims, timeline.rows("ranks"), strict=True):
        read = ranges[rank.ranges_first:rank.ranges_first + rank.ranges_count]
        made, times = victim.marks(), [job_start_ns + mark.start_ns for mark in read]
        due = sum(before < victim.killed_ns - MAY_LOSE for before, _ in made)
        assert (rank.rank, rank.lost, times) == (victim.rank, 0, sealed[victim.rank])
        assert [mark.name for mark in read] == [str(number) for number in range(len(read))]
        assert due <= len(read) <= len(made) + 1
        assert all(before - 100 * US <= at <= after + 100 * US
                   for at, (before, after) in zip(times, made))
        counts.append((due, len(read)))
    return counts


def test_100_kills_at_random_instants():
    program, rng = marks_program(), random.Random(SEED)
    victims = [Victim(program, rank) for rank in range(100)]
    with ThreadPoolExecutor(len(victims)) as pool:
        kills = []
        # Those that live longest start first, one after the other so that no writer starves.
        for victim, life in zip(victims, sorted((rng.uniform(0, 5) for _ in victims),
                                                reverse=True)):
            kills.append(pool.submit(victim.kill_after, life, victim.trace.exists))
            until(lambda: victim.trace.exists() or kills[-1].done(), "a trace")
        for kill in kills:
            kill.result()
    assert {row["ended"] for row in captures()} == {"cut short"}
    assert sum(due > 0 for due, _ in check_traces(victims, "run")) >= 40


def test_kills_during_start_up():
    program, rng = marks_program(), random.Random(SEED)
    victims = [Victim(program, rank) for rank in range(100)]
    timed, stepped = victims[:15], iter(victims[15:])
    began = time.monotonic()
    timed[0].kill_after(0, timed[0].trace.exists)
    took = time.monotonic() - began
    for victim in timed[1:]:
        victim.kill_after(rng.uniform(0, took))
    # And in each of the writer's steps, until two traces have got their names.
    named = 0
    for step, victim in enumerate(stepped, 1):
        assert victim.kill_in_step(step, ".") == -signal.SIGKILL
        if (named := named + victim.trace.exists()) == 2:
            break
    assert named == 2 and any(name.startswith(".") for name in files("run"))
    check_traces([victim for victim in victims if victim.trace.exists()], "run")


def test_kills_during_sealing():
    program, rng = marks_program(), random.Random(SEED)
    spared = Victim(program, 0, "spared")
    assert spared.kill_in_step(0, f"{spared.log}.done") == 0
    count = int(Path("steps").read_text())
    steps = [1, *rng.sample(range(2, count - 1), 17), count - 1, count]
    victims = [Victim(program, rank) for rank in range(len(steps))]
    with ThreadPoolExecutor(4) as pool:
        # On a busy machine the program may be done before the writer has begun.
        list(pool.map(lambda victim, step: victim.kill_in_step(
            step, f"{victim.log}.done", KILL_TRACE=str(victim.trace)), victims, steps))
    drafts = [name for name in files("run") if name.startswith(".")]
    ended = [row["ended"] for row in captures()]
    assert drafts and ended[0] == "cut short" and ended.count("exit 0") >= len(drafts)
    for end, (_, read) in zip(ended, check_traces(victims, "run")):
        assert end == "cut short" or read == 10


def shared_things(pid):
    """What a process has of shared memory and sockets: paths, and inode numbers."""
    maps = [line.split(None, 5) for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
    links = []
    for fd in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            links.append(os.readlink(fd))
    return ({fields[-1] for fields in maps if fields[1] == "rw-s"},
            {link[len("socket:["):-1] for link in links if link.startswith("socket:[")})


def column(path, number):
    return {line.split()[number] for line in Path(path).read_text().splitlines()[1:]}


def test_kill_leaves_nothing_behind():
    os.mkdir("tmp")
    with Job("gtwrap", "-o", "run/t", nvtx_program(), "thread_per_task",
             env={"TMPDIR": os.path.abspath("tmp")}) as job:
        rank = job.reached("ready")
        until(lambda: Path("run/t.h5").exists() and shared_things(rank.writer())[0], "the rings")
        pids = [job.pid, *children(job.pid).values()]
        memory, sockets = (set().union(*sets) for sets in zip(*map(shared_things, pids)))
        assert len(pids) == 3 and sockets & column("/proc/net/unix", 6)
        os.killpg(job.pid, signal.SIGKILL)
        job.finish(-signal.SIGKILL)
        until(lambda: not living(job.pid), "all three to be gone")
    assert memory and not any(map(os.path.exists, memory))
    until(lambda: not sockets & column("/proc/net/unix", 6), "the sockets to close")
    assert not set(map(str, pids)) & column("/proc/sysvipc/shm", 4)  # the creators
    assert (files("run"), files("tmp")) == (["t.h5"], [])
