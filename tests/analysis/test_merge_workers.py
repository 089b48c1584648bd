"""A timeline does not depend on how many processes merge it, forked or started by MPI."""
import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import h5py
import pytest

import mpis
import nccl_job
import planted
from host_job import host_job
from long_work import PRELOAD
from planted import ANY, Kind, Op, op
from random_job import random_job
from synthetic import synthesise
from tools import DATA, ENVIRONMENT, MPIRUN, MS, PROGRAMS, SECOND, US, run
from traces import File

# Ranks outnumber the cores, and mpirun need not explain or linger when one fails.
PATIENT = {"OMPI_MCA_mpi_yield_when_idle": "1", "OMPI_MCA_orte_execute_quiet": "1",
           "OMPI_MCA_odls_base_sigkill_timeout": "0"}


def result(*command, preexec_fn=None, **env):
    said = run(*command, "run", "-o", "job.h5", env={**PATIENT, **env},
               preexec_fn=preexec_fn).stderr
    timeline = File("job.h5")
    os.remove("job.h5")
    return {"said": [line.partition(": ")[2] for line in said.splitlines()], **timeline.attrs,
            **timeline.columns()}


def forked(workers):
    return result("gtmerge", GTWRAP_THREADS=str(workers))


def launched(processes):
    return result(MPIRUN, "-n", processes, "gtmerge-mpi")


def differences(one, other):
    return [name for name in one.keys() | other.keys() if one.get(name) != other.get(name)]


def drifting_hosts():
    """Its larger tables have blocks that begin with one worker and end with another."""
    synthesise(Path("run"), 20, 120_000)
    return "calls/wait_ns", "messages/start_ns", "collectives/group", "device_busy/start_ns"


def stacks_and_meters():
    planted.write(host_job())
    return "stacks/function", "counter_values/value", "openmp/name", "samples/stack"


def every_kind_of_call():
    planted.write(random_job(3).ranks)
    return "messages/start_ns", "collectives/group"


def nccl_and_hangs():
    """Rank 3's kernel for the tenth Allreduce is too early to be true, which spoils the later ones.
    At the end, four ranks hang in MPI and all but the last in NCCL."""
    ranks = planted.job(6, SECOND)
    for number, rank in enumerate(ranks):
        rank.host = f"node{number // 2}"
        rank.clock = lambda time, number=number: time + (1 + number // 2) * 10**12
        rank.attributes["ended"] = "signal 9"
        rank.comm_names.append((planted.WORLD, f"world as {number} calls it"))
        rank.mpi(0, MS, "MPI_Init", Kind.INIT)
    for number, member in enumerate(nccl_job.world(ranks)):
        for step in range(20):
            start = (10 + 10 * step) * MS
            early = 5 * MS * (step == 9 and number == 3)
            member.all_reduce(start + number * 100 * US - early, start + MS - early)
            member.rank.mpi(start + 2 * MS + number * US, start + 3 * MS, "MPI_Barrier", Kind.OTHER,
                            op(Op.BARRIER, serial=step))
        if number < 5:
            member.all_reduce(500 * MS, None)
    ranks[0].mpi(400 * MS, 401 * MS, "MPI_Send", Kind.OTHER, op(Op.SEND, 4, tag=7))
    ranks[0].hang(600 * MS, "MPI_Barrier", op(Op.BARRIER, serial=20))
    ranks[2].hang(600 * MS, "MPI_Allreduce", op(Op.TO_ALL, serial=20))
    ranks[3].hang(600 * MS, "MPI_Recv", op(Op.RECV, 1))
    ranks[4].hang(600 * MS, "MPI_Recv", op(Op.RECV, ANY, tag=7))
    planted.write(ranks)
    return "blocked/note", "work/wait_ns", "collectives/on_gpu"


def damaged_traces():
    shutil.copytree(DATA / "jacobi-h100", "run")
    paths = sorted(Path("run").glob("*.h5"))
    for path, column in (paths[1], "gpu/start_ns"), (paths[3], "mpi_ops/peer"):
        with h5py.File(path) as file:
            offset = file[column].id.get_chunk_info(0).byte_offset + 3
        with open(path, "r+b") as file:
            file.seek(offset)
            file.write(b"damage")
    return "left_out", "said"


@pytest.mark.parametrize("make, processes", [
    (drifting_hosts, (1, 2, 5)), (stacks_and_meters, (5,)), (every_kind_of_call, (2,)),
    (nccl_and_hangs, (5,)), (damaged_traces, (5,))])
def test_tables_are_equal(make, processes):
    at_stake = make()
    alone = forked(1)
    assert all(alone[name] for name in at_stake)
    for workers in 2, 5:
        assert not differences(alone, forked(workers)), workers
    for count in processes:
        assert not differences(alone, launched(count)), count


def test_damage_is_found_by_workers_that_can_start_no_process():
    damaged_traces()
    few = result("gtmerge", GTWRAP_THREADS="2", LD_PRELOAD=PRELOAD, GENERATIONS="1")
    assert len(few["left_out"].splitlines()) == 2 and not differences(forked(1), few)


def test_workers_leave_each_other_descriptors():
    """The command has three of its own and three for each worker, and one more as it starts one."""
    synthesise(Path("run"), 12, 3000)
    most = 3 + 3 * 12 + 1
    few = result("gtmerge", GTWRAP_THREADS="12",
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (most, most)))
    assert not differences(forked(1), few)


@pytest.mark.parametrize("ranks", [2, 16], ids=["while merging", "while finding"])
def test_process_that_does_not_see_the_traces_fails_the_merge(ranks):
    synthesise(Path("run"), ranks, 1000)
    os.mkdir("elsewhere")
    words = "gtmerge-mpi", "run"
    done = run(MPIRUN, "-n", 2, *words, ":", "-n", 1, "-wdir", Path("elsewhere").resolve(), *words,
               status=1, env=PATIENT)
    assert "cannot read run/" in done.stderr and "all must see" in done.stderr
    assert sorted(os.listdir()) == ["elsewhere", "run"]


def test_built_against_mpich():
    if not (PROGRAMS / "gtmerge-mpich").exists():
        pytest.skip("MPICH's library was not found")
    damaged_traces()
    assert not differences(forked(1), result(mpis.find("mpich").mpirun, "-n", 2,
                                             PROGRAMS / "gtmerge-mpich"))


def test_processes_that_do_not_find_each_other_merge_once():
    stacks_and_meters()
    alone = result(mpis.find("mpich").mpirun, "-n", 2, "gtmerge-mpi")
    assert [line for line in alone.pop("said") if "do not find each other" not in line] == []
    assert differences(forked(1), alone) == ["said"]


@pytest.mark.parametrize("words, status", [(["--bogus"], 2), (["run", "-o", "tmp/job.h5"], 1)])
def test_mpi_says_a_fault_once(words, status):
    """In the second, each process has more rows than it keeps in memory, and no folder for them."""
    if status == 1:
        synthesise(Path("run"), 3, 100_000)
    done = run(MPIRUN, "-n", 3, "sh", "-c", 'TMPDIR=absent exec gtmerge-mpi "$@"', "-", *words,
               status=status, env=PATIENT)
    [line] = [line for line in done.stderr.splitlines() if line.startswith("gtmerge-mpi: ")]
    assert ("--bogus" if status == 2 else "TMPDIR") in line and not list(Path().glob("tmp/*"))


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("victim", ["mpirun", "worker"])
def test_ended_mpi_merge_leaves_nothing(victim):
    stacks_and_meters()
    shim = mpis.find("openmpi").build("pause_open.c", "-shared", "-fPIC", "-Wl,--as-needed")
    command = [MPIRUN, "-n", "2", "env", "PAUSE_PATH=run/1.h5", "PAUSE_COUNT=3",
               f"LD_PRELOAD={os.environ.get('GT_ASAN_RUNTIME', '')} {shim}",
               "gtmerge-mpi", "run", "-o", "out/job.h5"]
    env = {**ENVIRONMENT, **PATIENT, "OMPI_MCA_odls_base_sigkill_timeout": "1"}
    with subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE,
                          text=True) as child:
        while not Path("paused.0").exists():
            assert child.poll() is None
            time.sleep(0.005)
        worker = int(Path("paused.0").read_text())
        assert len(os.listdir("out")) == 1
        os.kill(*((child.pid, signal.SIGTERM) if victim == "mpirun" else (worker, signal.SIGKILL)))
        said = child.communicate(timeout=60)[1]
    deadline = time.monotonic() + 30
    while is_alive(worker) and time.monotonic() < deadline:
        time.sleep(0.005)
    assert child.returncode and os.listdir("out") == [] and not is_alive(worker)
    assert said.count("gtmerge-mpi: the merge was ended by signal 9") == (victim == "worker")
